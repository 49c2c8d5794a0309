"""Tasks that compare the papers' methods."""

from stopewatch.actions.train import study
from stopewatch.tasks.step import step

select_inputs = step("eliminate-inputs")(study.select_inputs)
compare = step("tune-and-test")(study.compare)
explain_favourite = step("explain-favourite")(study.explain_favourite)
publish = step("write-study-report")(study.publish)
