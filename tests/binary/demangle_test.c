#include "binary/names/demangle.h"

#include "profile/builder.h"
#include "support/check.h"

static void assert_display_name(const char *symbol, const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    symbol_display_name(slice_from_string(symbol), &name);
    assert_string_equal(buffer_string(&name), expected);
}

static void mangled_and_demangled_forms_give_one_name(UNUSED void **state)
{
    static const char *const cases[][3] = {
        {"a::f<int>", "_ZN1a1fIiEEvT_.cold", "void a::f<int>(int) [clone .cold]"},
        {"f", "_Z1fi.constprop.0.isra.0", "f(int) [clone .constprop.0] [clone .isra.0]"},
        {"f._omp_fn.0", "_Z1fv._omp_fn.0", "f() [clone ._omp_fn.0]"},
        {"A::get", "_ZNKR1A3getB5cxx11Ev", "A::get[abi:cxx11]() const &"},
        {"(anonymous namespace)::f", "_ZN12_GLOBAL__N_11fEv", "(anonymous namespace)::f()"},
        {"f::{lambda(int)#1}::operator()", "_ZZ1fcENKUliE_clEi", "f(char)::{lambda(int)#1}::operator()(int) const"},
        {"operator new[]", "_Znam", "operator new[](unsigned long)"},
        {"operator<< <int>", "_ZlsIiEvR1AT_", "void operator<< <int>(A&, int)"},
        {"A::operator->", "_ZN1AptEv", "A::operator->()"},
        {"A::operator unsigned long", "_ZNK1AcvmEv", "A::operator unsigned long() const"},
        {"B<void (int)>::operator()", "_ZN1BIFviEEclEi", "B<void (int)>::operator()(int)"},
        {"f<int>", "_Z1fIiEDTcl1gfp_EET_", "decltype (g({parm#1})) f<int>(int)"},
        {"f<1>", "_Z1fILi1EEN1EIXltT_Li3EEE1tEv", "E<(1)<(3)>::t f<1>()"},
        {"non-virtual thunk to A::f", "_ZThn8_N1A1fEv", "non-virtual thunk to A::f()"},
        {"operator delete@plt", "_ZdlPv@plt", "operator delete(void*)@plt"},
        {"std::terminate", "_ZSt9terminatev@@GLIBCXX_3.4", "std::terminate()@GLIBCXX_3.4"},
        {"a::f", "__ZN1a1fEv", "public: void __cdecl a::f(void)"},
        {"a::run", "_ZN1a3run17h0123456789abcdefE.llvm.42", "a::run::h0123456789abcdef (.llvm.42)"},
        {"<a::S as b::T>::f", "_ZN29_$LT$a..S$u20$as$u20$b..T$GT$1f17h0123456789abcdefE",
         "_$LT$a..S$u20$as$u20$b..T$GT$::f::h0123456789abcdef"},
        {"a::f::<u8>", "_RINvCs1234_1a1fhEB2_", "a::f::<u8>"},
        {"memcpy", "memcpy@@GLIBC_2.14", "memcpy.part.0.lto_priv.1"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        for (size_t form = 0; form < 3; form++)
            assert_display_name(cases[i][form], cases[i][0]);
}

static void other_text_is_left_alone(UNUSED void **state)
{
    static const char *const cases[] = {
        "",
        "[unknown]",
        "work (app.py:12)",
        "work(app.py:12)",
        "net/http.(*conn).serve",
        "main.init.0",
        "main.f.func1",
        "-[NSView drawRect:]",
        "JS:*run /app/x.js:1:20",
        "(garbage collector)",
        "_Zebra",
        "_Read",
        "a<b(",
        "a)(b",
        ".cold",
        "f ()",
        "user@example",
        "core::ptr::drop_in_place<fn() -> u8>",
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        assert_display_name(cases[i], cases[i]);
}

static void long_names_are_demangled_and_explosive_ones_are_not(UNUSED void **state)
{
    CLEANUP(buffer_deinit) struct buffer symbol = {0};
    buffer_append_string(&symbol, "_Z1f");
    buffer_append_repeated(&symbol, 'i', 3000);
    assert_display_name(buffer_string(&symbol), "f");

    /* Each argument names the one before it twice. */
    symbol.size = 0;
    buffer_append_string(&symbol, "_Z1fI1P1A");
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        buffer_printf(&symbol, "S0_IS%c_S%c_E", *digit, *digit);
    buffer_append_string(&symbol, "Evv");
    assert_display_name(buffer_string(&symbol), buffer_string(&symbol));
}

static void clones_are_one_function_and_overloads_are_two(UNUSED void **state)
{
    CLEANUP(profile_destroy_at) struct profile *profile = profile_create();
    function_id whole = profile_intern_symbol_function(profile, SLICE("_Z1fi"), (struct function){0});
    assert_int_equal(profile_intern_symbol_function(profile, SLICE("_Z1fi.cold.1"), (struct function){0}), whole);
    function_id overload = profile_intern_symbol_function(profile, SLICE("_Z1fd"), (struct function){0});
    assert_int_not_equal(overload, whole);
    assert_int_equal(profile->functions.items[overload].name, profile->functions.items[whole].name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mangled_and_demangled_forms_give_one_name),
        cmocka_unit_test(other_text_is_left_alone),
        cmocka_unit_test(long_names_are_demangled_and_explosive_ones_are_not),
        cmocka_unit_test(clones_are_one_function_and_overloads_are_two),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
