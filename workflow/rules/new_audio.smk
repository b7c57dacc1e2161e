# What the final model finds in each new recording, in batches of files.
use rule stage as predict_new with:
    input:
        bundle=needs("bundle"),
    output:
        outcomes=makes("predict_new"),


# Those outcomes as tables and label files.
use rule stage as collect with:
    input:
        outcomes=needs("outcomes"),
    output:
        detections=makes("collect"),


# Figures, TextGrids and scores for recordings from elsewhere.
use rule stage as alien with:
    input:
        bundle=needs("bundle"),
    output:
        alien=makes("alien"),


# An encoder's embeddings of whole recordings, in batches of files.
use rule stage as embed with:
    output:
        embeddings=makes("embed"),


# The places among them that sound most like the examples.
use rule stage as search with:
    input:
        embeddings=needs("embeddings"),
    output:
        hits=makes("search"),
