// Never run: tests/unwind/test_other_cpus.py writes the stack that it would have. A label that starts with `at_` is
// where a sample falls or a call returns to.
        .text
        .macro function name
        .globl \name
        .type \name, %function
\name:
        .endm

        function _start
        .cfi_startproc
        .cfi_undefined x30
        bl tabled
at_start:
        brk #0
        .cfi_endproc
        .size _start, . - _start

        function tabled
        .cfi_startproc
        paciasp
        .cfi_negate_ra_state
        stp x29, x30, [sp, #-32]!
        .cfi_def_cfa_offset 32
        .cfi_offset x29, -32
        .cfi_offset x30, -24
        bl untabled
at_tabled:
        ldp x29, x30, [sp], #32
        .cfi_def_cfa_offset 0
        .cfi_restore x29
        .cfi_restore x30
        autiasp
        ret
        .cfi_endproc
        .size tabled, . - tabled

        function untabled
        paciasp
        sub sp, sp, #48
        str x30, [sp, #16]
        bl leaf
at_untabled:
        ldr x30, [sp, #16]
        add sp, sp, #48
        autiasp
        ret
        .size untabled, . - untabled

        function leaf
        .cfi_startproc
at_leaf:
        subs x0, x0, #1
        b.ne at_leaf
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
        mov x8, #139
        svc #0
        .size trampoline, . - trampoline
