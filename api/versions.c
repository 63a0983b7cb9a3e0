#include "api/versions.h"

#include "base/text.h"

static json_t *to_number(json_t *fraction)
{
    const char *text = json_string_value(fraction);
    return text && text_matches(text, "^[0-9]{1,3}%$") ? json_integer(text_number_after(text, ""))
                                                       : json_incref(fraction);
}

static json_t *to_percentage(json_t *fraction)
{
    return fraction ? json_sprintf("%lld%%", json_integer_value(fraction)) : NULL;
}

static void convert(const Kind *kind, const char *version, json_t *object,
                    json_t *(*convert_fraction)(json_t *fraction))
{
    g_autofree char *api_version = kind_api_version(kind, version);
    json_put_text(object, "apiVersion", api_version);

    size_t i, j;
    json_t *policy, *fraction;
    json_array_foreach (json_at(object, "spec.sizingPolicies"), i, policy) {
        json_t *fractions = json_at(policy, "coreFractions");
        json_array_foreach (fractions, j, fraction)
            json_array_set_new(fractions, j, convert_fraction(fraction));
        json_object_set_new(policy, "defaultCoreFraction",
                            convert_fraction(json_at(policy, "defaultCoreFraction")));
    }
}

void version_to_stored(const Kind *kind, json_t *object)
{
    convert(kind, NULL, object, to_number);
}

void version_from_stored(const Kind *kind, const char *version, json_t *object)
{
    convert(kind, version, object, to_percentage);
}
