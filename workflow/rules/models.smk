# One model for each system and fold, and one on all the data, which may ask the folds' models how long to train.
use rule stage as train with:
    input:
        features=needs("features"),
        normalizer=needs("normalizer"),
        fold_models=needs("fold_models"),
    output:
        model=makes("train"),
    conda:
        flow.training_environment


# A model's frame scores for the fold that it has not heard.
use rule stage as predict with:
    input:
        features=needs("features"),
        model=needs("model"),
    output:
        scores=makes("predict"),


# Another system's score tables, as the scores of one fold.
use rule stage as predict_import with:
    output:
        scores=makes("predict_import"),


# The weights of an ensemble's members: for a fold from its validation data, and for the final model from all
# folds' scores.
use rule stage as weigh with:
    input:
        features=needs("features"),
        model=needs("model"),
        scores=needs("scores"),
    output:
        weights=makes("weigh"),


# An ensemble's frame scores for a fold, from those of its members.
use rule stage as predict_mix with:
    input:
        scores=needs("scores"),
        weights=needs("weights"),
    output:
        scores=makes("predict_mix"),


# Decision settings and the calibration of confidence, chosen on the same data as the weights.
use rule stage as decide_tune with:
    input:
        features=needs("features"),
        model=needs("model"),
        scores=needs("scores"),
        weights=needs("weights"),
    output:
        tuned=makes("decide_tune"),


# A model with all that it takes to use it. Its lowest sample rate is measured on the training audio.
use rule stage as bundle with:
    input:
        audio=needs("audio"),
        model=needs("model"),
        weights=needs("weights"),
        tuned=needs("tuned"),
        metrics=needs("metrics"),
    output:
        bundle=makes("bundle"),
    localrule: True
