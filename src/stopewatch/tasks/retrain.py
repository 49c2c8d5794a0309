"""Tasks that train, judge and explain a model."""

from stopewatch.actions.train import model_report, retraining
from stopewatch.tasks.step import step

take_snapshot = step(retraining.take_snapshot, "take-snapshot")
run_tournament = step(retraining.run_tournament, "select-inputs-and-tune")
apply_gate = step(retraining.apply_gate, "compare-with-champion")
record_without_tournament = step(retraining.record_without_tournament, "record-decision")
publish_model_report = step(model_report.publish, "explain-with-shap")
