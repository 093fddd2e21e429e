/* Posts receives through binding.c, each with its line as the tag, or with tag 1 where the
 * binding's frame has changed size. */
#include <stddef.h>

void binding_init(void);
void binding_post(int tag);
void binding_post_with_room(int tag, size_t bytes);
void binding_hang(void);

int main(void)
{
    binding_init();
    for (int round = 0; round < 2; round++) {
        binding_post(__LINE__);
        binding_post(__LINE__);
        binding_post_with_room(__LINE__, 512);
    }
    binding_post_with_room(1, 16);
    binding_hang();
    return 0;
}
