"""State tracking and end-to-end figures in one result."""

from manyturn.modeling.training.corpus import Scores


def with_end_to_end(states: Scores, end_to_end: Scores) -> Scores:
    """Both results, with one table of domains and both signatures.

    Args:
        states: The result of `joint_goal_accuracy`.
        end_to_end: That of `inform_success_bleu`.
    """
    domains = {name: states["per_domain"].get(name, {}) | own for name, own in end_to_end["per_domain"].items()}
    signature = f"{states['signature']} {end_to_end['signature']}"
    return {**states, **end_to_end, "per_domain": domains, "signature": signature}
