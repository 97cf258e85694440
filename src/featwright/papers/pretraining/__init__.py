"""Pre-train FETCH's policy (section 3.4 of its paper) and SMART's agent on many tables.

Read it in this order.

1. `trainer`: the settings, and the checkpoint that lets a run resume.
2. `corpus`: the tables, and the problems drawn from them.
3. `fetch` and `smart`: each learner's training. `teacher` makes the lessons for FETCH's.
"""
