/* A program with a deep stack, which ends in a library that is linked into it. */
void print_stack(void);
void VecNorm(void);

#define LAYER(name, inner)                                                                         \
    static void name(void)                                                                         \
    {                                                                                              \
        inner();                                                                                   \
    }

static void residual(void)
{
    VecNorm(); /* line: residual */
}

LAYER(iterate, residual)
LAYER(solve, iterate)
LAYER(step, solve)

int main(void)
{
    step();
    return 0;
}

#line 1 "/home/a/petsc/src/vec/rvector.c"
void VecNorm(void)
{
    print_stack();
}
