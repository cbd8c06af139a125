/* Walks the stack for --stack: with libunwind, which is fast, or else with libc's backtrace(). */
#ifndef CS_UNWINDER_H
#define CS_UNWINDER_H

void cs_unwinder_open(void);

/* Stores at most `most` return addresses, the innermost first, and returns how many. */
int cs_unwind(void **addresses, int most);

#endif
