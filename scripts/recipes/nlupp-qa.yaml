# Baseline: one question per label. A backbone that was tuned on SQuAD does best.
family: nlu_qa
dataset: nlupp
backbone: distilbert/distilbert-base-cased-distilled-squad
min_steps: 400
# About three times through every pair of utterance and label.
passes: 200
threshold: 0.8
per_device_train_batch_size: 16
learning_rate: 0.0001
warmup_steps: 0.1
bf16: auto
bf16_eval: auto
