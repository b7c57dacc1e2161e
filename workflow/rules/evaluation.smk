# A system's held-out detections, from the scores of all its folds.
use rule stage as decide with:
    input:
        scores=needs("scores"),
        tuned=needs("tuned"),
    output:
        predictions=makes("decide"),


# The metric tables of all systems, with intervals.
use rule stage as evaluate with:
    input:
        predictions=needs("predictions"),
        scores=needs("scores"),
        tuned=needs("tuned"),
    output:
        metrics=makes("evaluate"),


# For each class, whether a system will do. The light heads on half the labels show what more would gain.
use rule stage as verdicts with:
    input:
        predictions=needs("predictions"),
        scores=needs("scores"),
        tuned=needs("tuned"),
        metrics=needs("metrics"),
        halved=needs("halved"),
    output:
        verdicts=makes("verdicts"),


# The first system after each round of review, all on the same held-out data.
use rule stage as rounds with:
    input:
        predictions=needs("predictions"),
        scores=needs("scores"),
        tuned=needs("tuned"),
    output:
        rounds=makes("rounds"),


# Held-out groups beside the thesis's leaky random frames.
use rule stage as evaluate_protocols with:
    input:
        scores=needs("scores"),
        leaky_scores=needs("leaky_scores"),
    output:
        protocols=makes("evaluate_protocols"),


# Predictions in the DCASE2017 submission format.
use rule stage as submit with:
    input:
        predictions=needs("predictions"),
    output:
        submission=makes("submit"),
    localrule: True


# The page and its figures.
use rule stage as report with:
    input:
        audio=needs("audio"),
        model=needs("model"),
        predictions=needs("predictions"),
        scores=needs("scores"),
        tuned=needs("tuned"),
        metrics=needs("metrics"),
        verdicts=needs("verdicts"),
        rounds=needs("rounds"),
        weights=needs("weights"),
        protocols=needs("protocols"),
    output:
        report=makes("report"),
