/* Our own memcpy() and its kin, which only this library sees. A sanitizer in the target replaces libc's, and would take
 * a copy of a stack for an overflow, and two threads' use of a pool for a race. */
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)
void *own_memmove(void *to, const void *from, size_t size) __asm__("memmove");
void *own_memcpy(void *to, const void *from, size_t size) __asm__("memcpy");
void *own_memset(void *to, int byte, size_t size) __asm__("memset");
int own_memcmp(const void *a, const void *b, size_t size) __asm__("memcmp");
#pragma GCC visibility pop

typedef char __attribute__((vector_size(32), aligned(1), may_alias)) wide;
typedef uint64_t __attribute__((aligned(1), may_alias)) word;

/* Or the compiler would make a call of these very functions of the loop. */
#define KEEP_LOOP() __asm__ volatile("" ::: "memory")

#define COPY_UPWARDS(type)                                                                                             \
    for (; size - done >= sizeof(type); done += sizeof(type)) {                                                        \
        *(type *)((char *)to + done) = *(const type *)((const char *)from + done);                                     \
        KEEP_LOOP();                                                                                                   \
    }

#define COPY_DOWNWARDS(type)                                                                                           \
    for (; size >= sizeof(type); size -= sizeof(type)) {                                                               \
        ((type *)((char *)to + size))[-1] = ((const type *)((const char *)from + size))[-1];                           \
        KEEP_LOOP();                                                                                                   \
    }

void *own_memmove(void *to, const void *from, size_t size)
{
    size_t done = 0;
    if ((uintptr_t)to - (uintptr_t)from < size) {
        COPY_DOWNWARDS(word)
        COPY_DOWNWARDS(char)
    } else {
        COPY_UPWARDS(wide)
        COPY_UPWARDS(word)
        COPY_UPWARDS(char)
    }
    return to;
}

void *own_memcpy(void *to, const void *from, size_t size)
{
    return own_memmove(to, from, size);
}

void *own_memset(void *to, int byte, size_t size)
{
    for (const wide bytes = (wide){0} + (char)byte; size >= sizeof bytes; size -= sizeof bytes) {
        ((wide *)((char *)to + size))[-1] = bytes;
        KEEP_LOOP();
    }
    while (size--) {
        ((char *)to)[size] = (char)byte;
        KEEP_LOOP();
    }
    return to;
}

int own_memcmp(const void *a, const void *b, size_t size)
{
    const unsigned char *first = a, *second = b;
    for (size_t i = 0; i < size; i++)
        if (first[i] != second[i])
            return first[i] - second[i];
    return 0;
}
