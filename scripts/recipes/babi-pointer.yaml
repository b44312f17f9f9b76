# The pointer model on permuted bAbI. `config=generated` needs no files.
family: pointer
dataset: permuted_babi
config: task5
eval_splits: [test, test_oov]
max_steps: 1000
per_device_train_batch_size: 16
learning_rate: 0.004
warmup_steps: 0.05
