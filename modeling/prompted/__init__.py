from manyturn.modeling.prompted.evaluation import evaluate_chat

__all__ = ["evaluate_chat"]
