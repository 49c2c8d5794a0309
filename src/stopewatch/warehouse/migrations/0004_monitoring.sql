-- One row per strength value: what the champion said of it before any model was trained on it.
-- The columns from steady_mpa on are explained in monitoring/scores.py.
CREATE TABLE predictions (
    value_id INTEGER NOT NULL,
    -- Values scored together share a batch.
    batch_id INTEGER NOT NULL,
    made_at TIMESTAMP NOT NULL,
    model_id INTEGER NOT NULL,
    -- False where the champion already knew the test, as it knows all that came before the first
    -- one. The prediction is then its held-out one.
    on_arrival BOOLEAN NOT NULL,
    predicted_mpa DOUBLE NOT NULL,
    lower_mpa DOUBLE NOT NULL,
    upper_mpa DOUBLE NOT NULL,
    in_range BOOLEAN NOT NULL,
    steady_mpa DOUBLE NOT NULL,
    scatter DOUBLE NOT NULL,
    doubt DOUBLE NOT NULL,
    n_trained INTEGER NOT NULL
);

-- The estimates follow new results; each answer keeps the message that it answered.
CREATE TABLE alarms (
    alarm_id INTEGER NOT NULL,
    raised_at TIMESTAMP NOT NULL,
    kind VARCHAR NOT NULL CHECK (kind IN ('strength_loss', 'strength_gain')),
    -- The test date of the result that raised it.
    date DATE,
    title VARCHAR NOT NULL,
    message VARCHAR NOT NULL,
    loss_fraction DOUBLE NOT NULL,
    -- monitoring.alarms.Alarm, whole.
    state JSON NOT NULL,
    -- The samples, pours and suspects, and the control chart's points.
    details JSON NOT NULL,
    chart JSON NOT NULL
);

CREATE TABLE alarm_answers (
    entry_id INTEGER NOT NULL,
    alarm_id INTEGER NOT NULL,
    answered_at TIMESTAMP NOT NULL,
    answer VARCHAR NOT NULL CHECK (answer IN ('learn', 'exclude', 'reopen')),
    who VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    message VARCHAR NOT NULL,
    -- The newest model at that moment, which cannot have learned from the answer.
    newest_model_id INTEGER NOT NULL
);

-- The newest row is in force. Times are those of monitoring/timeline.py.
CREATE TABLE reference_periods (
    entry_id INTEGER NOT NULL,
    accepted_at TIMESTAMP NOT NULL,
    who VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    since DOUBLE NOT NULL,
    until DOUBLE NOT NULL
);

-- One row each time that monitoring had something new to look at.
CREATE TABLE standings (
    entry_id INTEGER NOT NULL,
    made_at TIMESTAMP NOT NULL,
    -- Without regard to alarms, which outrank it and can be answered at any moment.
    status VARCHAR NOT NULL CHECK (status IN ('ok', 'watch', 'insufficient')),
    reasons JSON NOT NULL,
    -- The predictions up to this batch have been charted and can raise no further alarm.
    charted_batch_id INTEGER NOT NULL,
    -- The days without a result after which this site's lab counts as silent.
    silent_days DOUBLE
);
