void print_stack(void);

static volatile int calls;

static inline __attribute__((always_inline)) void exchange(void)
{
    print_stack(); /* line: exchange */
    calls++;
}

static __attribute__((noinline)) void step(void)
{
    exchange(); /* line: step */
}

int main(void)
{
    step(); /* line: main */
    return calls - 1;
}
