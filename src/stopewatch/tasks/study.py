"""Tasks that compare the papers' methods."""

from stopewatch.actions.train import study
from stopewatch.tasks.step import step

select_inputs = step(study.select_inputs, "eliminate-inputs")
compare = step(study.compare, "tune-and-test")
explain_favourite = step(study.explain_favourite, "explain-favourite")
publish = step(study.publish, "write-study-report")
