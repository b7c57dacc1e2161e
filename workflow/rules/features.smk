# Generated audio, from its recipes. The first three rules go first, so that the long trainings can all start early.
use rule stage as render with:
    output:
        audio=makes("render"),
    priority: 1


# One HDF5 for each audio file and type of features, in batches of files.
use rule stage as features with:
    input:
        audio=needs("audio"),
    output:
        features=makes("features"),
    priority: 1


# The mean and deviation of each feature in a fold's training data.
use rule stage as normalizer with:
    input:
        features=needs("features"),
    output:
        normalizer=makes("normalizer"),
    priority: 1


# Generated audio as an ordinary data folder.
use rule stage as export with:
    input:
        audio=needs("audio"),
    output:
        data=makes("export"),
