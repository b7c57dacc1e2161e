"""Event-based counts: references and detections are matched one to one by their boundaries."""

import numpy as np

from soundfold.config.task import Scoring
from soundfold.core.errors import InputError
from soundfold.metrics.counts import SLACK, Counts, EventList, ranges

MOST_PAIRS = 50_000_000


def count_events(reference: EventList, estimate: EventList, scoring: Scoring) -> Counts:
    """Hits under the largest one-to-one matching within the collar, and the substitutions among the rest."""
    references, estimates = _timely_pairs(reference, estimate, scoring)
    partner = _largest_matching(reference, estimate, references, estimates)
    free_reference, free_estimate = partner < 0, np.ones(len(estimate.file), bool)
    free_estimate[partner[~free_reference]] = False
    hits = reference.tally(~free_reference)

    # What is left is paired on timing alone, in list order: the right time with the wrong label.
    substitutions = np.zeros((reference.shape[0], 1), np.intp)
    left = free_reference[references] & free_estimate[estimates]
    for one, other in zip(references[left].tolist(), estimates[left].tolist(), strict=True):
        if free_reference[one] and free_estimate[other]:
            free_reference[one] = free_estimate[other] = False
            substitutions[reference.file[one]] += 1
    return Counts(hits, reference.tally(), estimate.tally(), substitutions)


def match_events(reference: EventList, estimate: EventList, scoring: Scoring) -> np.ndarray:
    """For each reference, the index of its detection, or -1."""
    return _largest_matching(reference, estimate, *_timely_pairs(reference, estimate, scoring))


def overlapping_pairs(reference: EventList, estimate: EventList) -> tuple[np.ndarray, np.ndarray]:
    """Every reference and detection of one file and class that overlap. No two such detections may overlap."""
    tracks, own = (each.file * each.shape[1] + each.label for each in (reference, estimate))
    ends, starts = estimate._replace(file=own, onset=estimate.offset), estimate._replace(file=own)
    # A point overlaps what it lies in, and an event does not overlap what only touches it.
    first = _detections_before(ends, tracks, reference.onset + SLACK)
    stop = _detections_before(starts, tracks, np.maximum(reference.offset - SLACK, reference.onset + SLACK))
    return _pairs(np.lexsort((estimate.onset, own)), first, stop)


def _pairs(order: np.ndarray, first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each reference with the detections in `order` from its `first` up to its `stop`."""
    places, references = ranges(first, stop)
    return references, order[places]


def _timely_pairs(reference: EventList, estimate: EventList, scoring: Scoring) -> tuple[np.ndarray, np.ndarray]:
    """Every reference and detection of one file that agree in time, sorted by reference and then detection."""
    collar, order = scoring.collar, np.lexsort((estimate.onset, estimate.file))
    first = _detections_before(estimate, reference.file, reference.onset - collar - SLACK)
    sizes = _detections_before(estimate, reference.file, reference.onset + collar + SLACK) - first
    if sizes.sum() > MOST_PAIRS:
        raise InputError(f"Over {MOST_PAIRS:,} pairs of events lie within the collar of {collar:g} s. Narrow it.")
    references, estimates = _pairs(order, first, first + sizes)
    if scoring.offsets:
        allowed = np.maximum(collar, scoring.offset_share * (reference.offset - reference.onset))[references]
        near = np.abs(reference.offset[references] - estimate.offset[estimates]) <= allowed + SLACK
        references, estimates = references[near], estimates[near]
    listed = np.lexsort((estimates, references))
    return references[listed], estimates[listed]


def _detections_before(estimate: EventList, files: np.ndarray, times: np.ndarray) -> np.ndarray:
    """For each time in a file, how many detections lie in earlier files or start earlier in that one."""
    order = np.lexsort((np.append(times, estimate.onset), np.append(files, estimate.file)))
    is_detection, counts = order >= len(times), np.empty(len(times), np.intp)
    counts[order[~is_detection]] = np.cumsum(is_detection)[~is_detection]
    return counts


def _largest_matching(
    reference: EventList, estimate: EventList, references: np.ndarray, estimates: np.ndarray
) -> np.ndarray:
    agree = reference.label[references] == estimate.label[estimates]
    references, estimates = references[agree], estimates[agree]
    partner = np.full(len(reference.file), -1)
    if all(np.bincount(side).max(initial=0) < 2 for side in (references, estimates)):
        partner[references] = estimates  # no rivals, as is usual, and no need to import SciPy
        return partner
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_flow

    # Of equally large matchings, this order gives the one that sed_eval takes, and so its substitutions.
    rivals = estimates[np.sort(np.unique(estimates, return_index=True)[1])]
    node_of = np.zeros(len(estimate.file), np.int32)
    node_of[rivals] = np.arange(len(rivals))
    # As a flow from a source through detections and references to a sink, which Dinic's method finds in polynomial
    # time. SciPy's maximum_bipartite_matching searches dead ends again and again, and can take hours on dense lists.
    source = len(rivals) + len(partner)
    sink = source + 1
    tails = np.concatenate([np.full(len(rivals), source), node_of[estimates], np.arange(len(rivals), source)])
    heads = np.concatenate([np.arange(len(rivals)), len(rivals) + references, np.full(len(partner), sink)])
    edges = tails.astype(np.int32), heads.astype(np.int32)
    graph = csr_array((np.ones(len(tails), np.int32), edges), (sink + 1, sink + 1))
    flow = maximum_flow(graph, source, sink, method="dinic").flow.tocoo()
    used = (flow.data > 0) & (flow.row < len(rivals))
    partner[flow.col[used] - len(rivals)] = rivals[flow.row[used]]
    return partner
