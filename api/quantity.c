#include "api/quantity.h"

typedef struct {
    const char *suffix;
    int power_of_1024;
    int power_of_10;
} Unit;

static const Unit units[] = {
    { "Ei", 6, 0 }, { "Pi", 5, 0 }, { "Ti", 4, 0 }, { "Gi", 3, 0 }, { "Mi", 2, 0 }, { "Ki", 1, 0 },
    { "E", 0, 18 }, { "P", 0, 15 }, { "T", 0, 12 }, { "G", 0, 9 },  { "M", 0, 6 },  { "k", 0, 3 },
    { "", 0, 0 },   { "m", 0, -3 }, { "u", 0, -6 }, { "n", 0, -9 },
};

static gboolean read_unit(const char *suffix, Unit *unit)
{
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (g_str_equal(suffix, units[i].suffix)) {
            *unit = units[i];
            return TRUE;
        }
    }
    gint64 exponent;
    if (g_ascii_tolower(*suffix) != 'e' ||
        !g_ascii_string_to_signed(suffix + 1, 10, G_MININT32, G_MAXINT32, &exponent, NULL))
        return FALSE;
    *unit = (Unit){ .power_of_10 = (int)exponent };
    return TRUE;
}

static void multiply_by_1024(GString *digits)
{
    int carry = 0;
    g_string_prepend(digits, "0000");
    for (gsize i = digits->len; i-- > 0; carry /= 10) {
        carry += (digits->str[i] - '0') * 1024;
        digits->str[i] = (char)('0' + carry % 10);
    }
}

/* `whole_digits` is the position of the decimal point, which may lie outside `digits`. */
static QuantityResult round_to_whole(const GString *digits, gint64 whole_digits, gint64 *value)
{
    gint64 length = (gint64)digits->len;
    *value = 0;
    for (gint64 i = 0; i < whole_digits && (i < length || *value); i++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, i < length ? digits->str[i] - '0' : 0, value))
            return QUANTITY_OVERFLOW;

    const char *fraction = digits->str + CLAMP(whole_digits, 0, length);
    gboolean has_fraction = fraction[strspn(fraction, "0")] != '\0';
    return __builtin_add_overflow(*value, has_fraction, value) ? QUANTITY_OVERFLOW : QUANTITY_OK;
}

static QuantityResult parse_scaled(const char *text, int power_of_10, gint64 *value)
{
    gboolean negative = *text == '-';
    if (negative || *text == '+')
        text++;

    g_autoptr(GString) digits = g_string_new(NULL);
    gint64 decimals = 0;
    for (; g_ascii_isdigit(*text); text++)
        g_string_append_c(digits, *text);
    if (*text == '.')
        for (text++; g_ascii_isdigit(*text); text++, decimals++)
            g_string_append_c(digits, *text);

    Unit unit;
    if (digits->len == 0 || !read_unit(text, &unit))
        return QUANTITY_MALFORMED;
    for (int i = 0; i < unit.power_of_1024; i++)
        multiply_by_1024(digits);

    QuantityResult result = round_to_whole(
        digits, (gint64)digits->len - decimals + unit.power_of_10 + power_of_10, value);
    if (result == QUANTITY_OK && negative)
        *value = -*value;
    return result;
}

QuantityResult quantity_parse(const char *text, gint64 *value)
{
    return parse_scaled(text, 0, value);
}

QuantityResult quantity_parse_milli(const char *text, gint64 *value)
{
    return text ? parse_scaled(text, 3, value) : QUANTITY_MALFORMED;
}

gint64 quantity_bytes(const char *text)
{
    gint64 bytes;
    return text && quantity_parse(text, &bytes) == QUANTITY_OK ? bytes : 0;
}

char *quantity_format(gint64 bytes)
{
    for (const Unit *unit = units; bytes && unit->power_of_1024; unit++) {
        gint64 factor = G_GINT64_CONSTANT(1) << (10 * unit->power_of_1024);
        if (bytes % factor == 0)
            return g_strdup_printf("%" G_GINT64_FORMAT "%s", bytes / factor, unit->suffix);
    }
    return g_strdup_printf("%" G_GINT64_FORMAT, bytes);
}

char *quantity_format_roughly(gint64 bytes)
{
    static const char letters[] = "KMGTPE";
    if (bytes < KIB)
        return g_strdup_printf("%d", (int)bytes);
    int power = (int)(g_bit_storage((gulong)bytes) - 1) / 10;
    return g_strdup_printf("%.1f%ci", (double)bytes / (double)(G_GINT64_CONSTANT(1) << 10 * power),
                           letters[power - 1]);
}

gint64 quantity_round_up(gint64 value, gint64 multiple)
{
    gint64 below = value - value % multiple;
    return below == value || below > G_MAXINT64 - multiple ? below : below + multiple;
}
