/* Nearly every stack leads to its root by the tables alone, which proves each step. So the first pass reads no machine
 * code. Any other stack is walked again, checking each return address against the code before it. */
#include "unwind/walk.h"

#include "unwind/infer.h"

/* The current frame's rule from the tables, or NULL. */
static inline const struct cfi_rule *table_rule(const struct walker *walker)
{
    const struct cfi_rule *rule = code_region_rule(walker->region, walker->address);
    return rule && UNLIKELY(infer_doubts_rule(walker, rule)) ? infer_checked_rule(walker, rule) : rule;
}

/* A signal trampoline is returned to at its first instruction, and takes its name from there. */
static inline void add_frame(const struct walker *walker, bool planted, native_frame_vector *frames)
{
    uint64_t address = planted ? walker_pc(walker) : walker->address;
    vector_push(frames,
                (struct native_frame){MIN(address, walker->region->end - 1), walker->region, walker_sp(walker)});
}

static bool walk_by_tables(struct walker *walker, native_frame_vector *frames)
{
    while (frames->count < WALK_MAX_FRAMES && walker_locate(walker)) {
        const struct cfi_rule *rule = table_rule(walker);
        if (!rule)
            return false;
        add_frame(walker, rule->flags & RULE_SIGNAL, frames);
        if (rule->flags & (RULE_ROOT | RULE_BROKEN))
            return rule->flags & RULE_ROOT;

        /* A leaf that keeps its return address in the link register may have no frame at all. */
        uint64_t sp = walker_sp(walker) - (walker->interrupted && walker->cpu->has_link_register);
        walker->interrupted = rule->flags & RULE_SIGNAL;
        if (walker_step(walker, rule) != EVALUATED || (walker_sp(walker) <= sp && !walker->interrupted))
            return false;
    }
    return false;
}

struct careful_walk {
    struct walker *walker;
    native_frame_vector *frames;
    uint64_t lowest_sp;
    bool step_inferred; /* the one that led to the current frame */
    bool sp_is_low;     /* that step was a RULE_LOW_CFA one */
    struct walk_result result;
};

static bool stop(struct careful_walk *walk, enum walk_end end)
{
    walk->result.end = end;
    return false;
}

/* The stack pointer rises, but for a switch to a stack that lies lower than all before it, so no walk goes in circles.
 * It stands still only where the return address is in a register, as in vfork. */
static bool has_progressed(struct careful_walk *walk, uint64_t callee_sp, bool callee_interrupted)
{
    uint64_t sp = walker_sp(walk->walker);
    if (sp >= walk->lowest_sp)
        return sp > callee_sp || (sp == callee_sp && callee_interrupted && !walk->walker->interrupted);
    walk->lowest_sp = sp;
    return !walk->step_inferred;
}

/* On a CPU with a link register: makes up for a register that `rule` needs and that is unknown. Returns the rule to
 * follow then, or NULL. */
static const struct cfi_rule *prepare_link_step(struct careful_walk *walk, const struct cfi_rule *rule,
                                                union rule_storage *storage)
{
    struct walker *walker = walk->walker;
    const struct unwind_cpu *cpu = walker->cpu;
    if (walk->sp_is_low && !cpu->settle_stack_pointer(&walker->registers, rule))
        return NULL;
    vector_last(walk->frames)->sp = walker_sp(walker);
    const struct saved_register *pc = rule_find(rule, cpu->pc);
    if (walk->frames->count == 1 && pc && pc->kind == SAVED_IN_REGISTER &&
        !registers_has(&walker->registers, cpu->link)) {
        if (!cpu->enter_caller_of_leaf(walker, rule) || !walker_locate(walker))
            return NULL;
        add_frame(walker, false, walk->frames);
        rule = infer_frame_pointer_rule(cpu, storage);
    }
    walk->sp_is_low = (rule->flags & RULE_LOW_CFA);
    return rule;
}

/* musl on Arm clears both registers, and comes to the function that calls main by jumps alone. */
static bool came_from_empty_record(const struct walker *walker, const struct cfi_rule *rule)
{
    const struct unwind_cpu *cpu = walker->cpu;
    return cpu->has_link_register && rule->flags == RULE_DERIVED && registers_has(&walker->registers, cpu->fp) &&
           !walker->registers.values[cpu->fp];
}

static bool follow(struct careful_walk *walk, const struct cfi_rule *rule)
{
    struct walker *walker = walk->walker;
    if (rule->flags & (RULE_ROOT | RULE_BROKEN))
        return stop(walk, rule->flags & RULE_ROOT ? WALK_ROOT : WALK_BAD_RULE);

    union rule_storage storage;
    if (walker->cpu->has_link_register && !(rule = prepare_link_step(walk, rule, &storage)))
        return stop(walk, WALK_NO_RULE);
    uint64_t sp = walker_sp(walker);
    walk->step_inferred = rule->flags & RULE_DERIVED;
    enum evaluation outcome = walker_step(walker, rule);
    if (outcome == EVALUATION_UNKNOWN_REGISTER && infer_frame_pointer(walker)) {
        walk->step_inferred = true;
        outcome = walker_step(walker, rule);
    }
    if (outcome != EVALUATED)
        return stop(walk, outcome == EVALUATION_OUTSIDE_COPY ? WALK_STACK_COPY : WALK_BAD_RULE);

    bool callee_interrupted = walker->interrupted;
    walker->interrupted = rule->flags & RULE_SIGNAL;
    if (!has_progressed(walk, sp, callee_interrupted))
        return stop(walk, walk->step_inferred ? WALK_NO_RULE : WALK_BAD_RULE);

    /* Hand-made fibers end so. A first frame's wrong table is likelier to find a zero than the bottom of a stack. */
    if (!walker_pc(walker) && !callee_interrupted && !walker->interrupted &&
        (!walk->step_inferred || came_from_empty_record(walker, rule)))
        return stop(walk, WALK_ROOT);
    return true;
}

/* Adds the current frame if it is sound, and steps to its caller. */
static bool advance(struct careful_walk *walk)
{
    struct walker *walker = walk->walker;
    if (!walker_locate(walker)) {
        if (!walk->frames->count)
            vector_push(walk->frames, (struct native_frame){walker->address, NULL});
        return stop(walk, walk->step_inferred ? WALK_NO_RULE : WALK_NO_MAPPING);
    }
    enum return_site site = walker->interrupted ? SITE_AFTER_CALL : infer_return_site(walker, walker_pc(walker));
    const struct cfi_rule *rule = table_rule(walker);
    bool tabled_signal = rule && (rule->flags & RULE_SIGNAL);
    if (walk->step_inferred && (site == SITE_NONE || site == SITE_UNREADABLE))
        return stop(walk, WALK_NO_RULE);
    if (site == SITE_NONE && !(rule && (rule->flags & (RULE_SIGNAL | RULE_ROOT))))
        return stop(walk, WALK_BAD_RULE);

    walk->result.inferred |= walk->step_inferred;
    add_frame(walker, tabled_signal || site == SITE_SIGNAL_RETURN || site == SITE_STACK_BOTTOM, walk->frames);
    if (site == SITE_STACK_BOTTOM)
        return stop(walk, WALK_ROOT);

    union rule_storage storage;
    if (site == SITE_SIGNAL_RETURN && !tabled_signal)
        rule = infer_signal_return_rule(walker->cpu, &storage);
    /* A new thread starts in the middle of clone, where Arm has the table of the parent, and x86-64 none. */
    if ((!rule || walker->cpu->has_link_register) && walker->interrupted && !walker->region->generated &&
        walker->cpu->starts_thread(&(struct code_reader){walker->code, walker->region}, &walker->registers))
        return stop(walk, WALK_ROOT);
    if (!rule)
        rule = infer_rule(walker, &storage);
    return rule ? follow(walk, rule) : stop(walk, WALK_NO_RULE);
}

struct walk_result walk_stack(const struct code_source *code, const struct registers *registers,
                              struct stack_copy stack, native_frame_vector *frames)
{
    struct walker walker;
    walker_init(&walker, code, registers, stack);
    frames->count = 0;
    if (walk_by_tables(&walker, frames))
        return (struct walk_result){WALK_ROOT};

    walker_init(&walker, code, registers, stack);
    struct careful_walk walk = {&walker, frames, walker_sp(&walker), .result.end = WALK_DEPTH_LIMIT};
    frames->count = 0;
    while (frames->count < WALK_MAX_FRAMES && advance(&walk))
        continue;
    return walk.result;
}
