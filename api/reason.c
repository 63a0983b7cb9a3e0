#include "api/reason.h"

static const ReasonRule *find_rule(const Kind *kind, Reason reason)
{
    static const ReasonRule unknown = { NULL, PHASE_UNSET, HEALTH_WAITING, TRUE };
    const ReasonRule *rule = reason ? reason_rules[reason] : &unknown;
    while (rule->kind && !g_str_equal(rule->kind, kind->name))
        rule++;
    return rule;
}

Phase reason_phase(const Kind *kind, Reason reason)
{
    return find_rule(kind, reason)->phase;
}

Health reason_health(const Kind *kind, Phase phase, const Summary *summary)
{
    const ReasonRule *rule = find_rule(kind, summary->state);
    /* An object that is arriving or being deleted may still have the reason that it had before. */
    if (phase != rule->phase && phase == PHASE_MIGRATING)
        return HEALTH_WAITING;
    if (phase != rule->phase && phase == PHASE_TERMINATING)
        return summary->tip ? HEALTH_BAD : HEALTH_WAITING;
    return rule->is_bad_with_tip && summary->tip ? HEALTH_BAD : rule->health;
}
