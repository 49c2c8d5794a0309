-- A model that this release could not run as stored, and fitted again from its snapshot. Its row
-- in `models` then describes the new fit, and this one keeps what that replaced.
CREATE TABLE refits (
    refit_id INTEGER NOT NULL,
    model_id INTEGER NOT NULL,
    made_at TIMESTAMP NOT NULL,
    earlier_sha256 VARCHAR NOT NULL,
    earlier_rmse_mpa DOUBLE NOT NULL,
    -- How far the predictions for tested mixes moved, and what QA was told of it.
    moved JSON NOT NULL,
    message VARCHAR NOT NULL
);
