"""Judges one tenant from its tables and from what was seen outside the database.

It imports nothing of the product's, so it cannot share a mistake with it.
"""

from tests.faults.checker import (
    authority,
    effects,
    jobs,
    order,
    receipts,
    remote,
    secrets,
    steps,
    write_back,
)
from tests.faults.checker.evidence import Tables, Violation, Witness
from tests.faults.checker.vendor import with_vendors_commands

_CHECKS = (
    jobs.accepted_jobs_are_kept,
    jobs.counts_add_up,
    jobs.attempts_stay_in_budget,
    jobs.final_states_stay,
    jobs.work_is_finished,
    authority.every_action_was_allowed,
    effects.results_and_effects_pair_up,
    effects.fields_follow_the_trail,
    effects.no_job_shares_a_tag,
    remote.commands_were_claimed,
    remote.nothing_was_sent_twice,
    remote.transitions_do_not_overlap,
    remote.results_are_true,
    receipts.taken_receipts_are_kept,
    secrets.secrets_open_with_the_key,
    secrets.pins_stay_the_same,
    order.older_intents_are_not_sent,
    order.late_runs_are_reported,
    steps.a_wait_is_for_something,
    steps.the_advice_is_the_next_step,
    write_back.each_effect_is_followed_once,
    write_back.a_write_has_the_value_at_its_claim,
    write_back.the_vendor_ends_with_our_value,
    write_back.our_writes_are_no_news,
)


def check(tables: Tables, witness: Witness) -> list[Violation]:
    """For a tenant at rest: its clients have stopped, and the workers have had time to finish."""
    witness = with_vendors_commands(tables, witness)
    return [violation for each in _CHECKS for violation in each(tables, witness)]
