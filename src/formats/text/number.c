#include "formats/text/number.h"

#include "formats/text/scan.h"

enum { LONGEST_NUMBER = 64 };

char text_decimal_mark(struct slice number)
{
    size_t mark = number.size, marks = 0;
    while (mark && number.data[mark - 1] != '.' && number.data[mark - 1] != ',')
        mark--;
    if (!mark--)
        return 0;
    char last = number.data[mark], other = last == '.' ? ',' : '.';
    for (size_t i = 0; i < number.size; i++)
        marks += number.data[i] == last;
    if (marks > 1)
        return other;
    struct slice whole = slice_take(number, mark), fraction = slice_skip(number, mark + 1);
    text_take_prefix(&whole, "-");
    bool may_group = text_is_digits(whole) && whole.size <= 3 && whole.data[0] != '0' && fraction.size == 3 &&
                     text_is_digits(fraction);
    return may_group ? 0 : last;
}

/* Removes a mark that stands between groups of digits. */
static bool take_group_mark(struct slice *rest, char decimal_mark)
{
    static const char *const marks[] = {",", ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x99", "\xa0"};
    for (size_t i = 0; i < ARRAY_COUNT(marks); i++)
        if (marks[i][0] != decimal_mark && text_take_prefix(rest, marks[i]))
            return true;
    return false;
}

bool text_to_number(struct slice text, char decimal_mark, struct decimal *value)
{
    if (text_is_digits(text))
        return decimal_parse(text, value);
    if (!text.size || text.size > LONGEST_NUMBER || text.data[0] > '9')
        return false;
    char shown = text_decimal_mark(text), mark = shown ? shown : decimal_mark, plain[LONGEST_NUMBER];
    size_t size = 0, group = 0;
    bool grouped = false;
    /* The last group has three digits; India's others have two. */
    while (text.size) {
        if (is_digit(text.data[0]) || (!size && (text.data[0] == '-' || text.data[0] == '+'))) {
            group += is_digit(text.data[0]);
            plain[size++] = text.data[0];
            text = slice_skip(text, 1);
        } else if (group >= 1u + grouped && group <= 3 && take_group_mark(&text, mark)) {
            grouped = true;
            group = 0;
        } else {
            break;
        }
    }
    if (grouped && group != 3)
        return false;
    for (size_t i = 0; i < text.size; i++)
        plain[size++] = text.data[i] == mark ? '.' : text.data[i];
    return decimal_parse((struct slice){plain, size}, value);
}

bool text_to_count(struct slice text, int64_t *count)
{
    struct decimal value;
    return text_to_number(text, 0, &value) && value.digits >= 0 && !decimal_places(value) &&
           decimal_round(value, count);
}
