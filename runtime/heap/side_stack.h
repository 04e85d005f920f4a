/* Runs a function on another stack, for a thread that may have too little of its own. */
#pragma once

/* `top` is aligned to 16. Signals wait meanwhile: a handler may count on being on the thread's stack. */
void side_stack_call(void (*function)(void *), void *argument, void *top);
