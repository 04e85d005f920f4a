# Never run: tests/unwind/test_other_cpus.py writes the stack that it would have. A label that starts with `at_` is
# where a sample falls or a call returns to.
        .text
        .macro function name
        .globl \name
        .type \name, @function
\name:
        .endm

        function _start
        .cfi_startproc
        .cfi_undefined rip
        call tabled
at_start:
        hlt
        .cfi_endproc
        .size _start, . - _start

        function tabled
        .cfi_startproc
        sub $24, %rsp
        .cfi_def_cfa_offset 32
        call untabled
at_tabled:
        add $24, %rsp
        .cfi_def_cfa_offset 8
        ret
        .cfi_endproc
        .size tabled, . - tabled

        function untabled
        sub $40, %rsp
        call leaf
at_untabled:
        add $40, %rsp
        ret
        .size untabled, . - untabled

        function leaf
        .cfi_startproc
at_leaf:
        dec %rdi
        jnz at_leaf
        ret
        .cfi_endproc
        .size leaf, . - leaf

        function handler
        .cfi_startproc
at_handler:
        nop
        ret
        .cfi_endproc
        .size handler, . - handler

        nop
        function trampoline
at_trampoline:
        mov $15, %eax
        syscall
        .size trampoline, . - trampoline
