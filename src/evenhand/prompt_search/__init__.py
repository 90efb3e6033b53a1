"""A search for prompts that expose bias, after Kumar et al. (2024), "Decoding Biases".

It is no probe: it has no fixed suite. `explore` proposes candidates and keeps those whose twins get
different replies; `confirm` tests the best on samples that played no part in choosing them. Both
ask through a `Trier`, so they know no provider and no reader.
"""
