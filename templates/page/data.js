// What src/report/html/ puts in the page. Every time is in microseconds.

/** @typedef {[at: number, toEarliest: number, toLatest: number, source: string]} Moment */
/** @typedef {[name: string, from: number, to: number]} Stretch */
/** @typedef {[p50: number, p99: number, max: number]} Latency */
/** @typedef {[sent: number, failed: number, failedEnded: number, cut: number, latency: Latency | null]} Slice */
/** @typedef {[ok: number, failed: number, unsent: number, slowest: number]} Bucket */

/**
 * @typedef {object} Pod
 * @property {string} name
 * @property {string | null} node
 * @property {Stretch[]} bands
 * @property {Record<string, Moment | undefined>} moments With those of `DEATHS`.
 * @property {[phase: string, ok: number, failed: number, latency: Latency | null][]} requests
 * @property {Stop} [stop]
 * @property {[at: number, container: string, text: string][] | null} [log] Null if the page has no room for it.
 */

/**
 * @typedef {object} Stop
 * @property {string} hook
 * @property {number} grace
 * @property {[name: string, fate: string, code: number | null, reason: string | null][]} containers
 * @property {[seen: number | null, tolerated: number | null]} lag
 * @property {string | null} holds
 * @property {[atSignal: number, lost: number, repeated: number] | null} jobs
 * @property {string[]} causes
 * @property {string[]} coverage
 */

/**
 * @typedef {object} Profile
 * @property {string} moment
 * @property {number} pods
 * @property {number} from
 * @property {number} width
 * @property {boolean} hasUnattributed
 * @property {Slice[]} slices
 */

/**
 * @typedef {object} Histogram
 * @property {number} traffic
 * @property {string} phase
 * @property {string} outcome
 * @property {number} count
 * @property {number} p50
 * @property {number} p99
 * @property {number} max
 * @property {[bin: number, count: number][]} bins
 */

/**
 * Failures, ends of streams or jobs that are alike and close in time, with the record of the longest.
 * @typedef {object} Mark
 * @property {number} count
 * @property {number} first
 * @property {number} [last]
 * @property {number} traffic
 * @property {string} what The outcome, or how the stream ended.
 * @property {number} from
 * @property {number} to
 * @property {number} [pod]
 * @property {string} by
 * @property {[string, string]} phases
 * @property {string} [cause]
 * @property {boolean} [warmup]
 * @property {boolean} [untrusted]
 * @property {string} [address]
 * @property {string} [detail]
 * @property {number} [code]
 * @property {number} [sent]
 * @property {number} [age] Only of a connection that was reused.
 * @property {boolean} [maybeProcessed]
 * @property {boolean} [resent]
 * @property {boolean} [retryable]
 * @property {boolean} [late]
 * @property {number} [messages] Every stream has it, and no request.
 * @property {boolean} [cut]
 * @property {number} [gap]
 * @property {string} [job] Its id. It was sent at `from`, and its pod took it up at `to`.
 */

/**
 * @typedef {object} Data
 * @property {number} from
 * @property {number | null} warmedUp
 * @property {number} end
 * @property {string[]} traffic
 * @property {Stretch[]} steps
 * @property {[from: number, to: number][]} stalls
 * @property {Pod[]} pods
 * @property {string} firstMoment
 * @property {boolean} failsInFlight
 * @property {Profile[]} profiles
 * @property {number} binsInADecade
 * @property {Histogram[]} histograms
 * @property {{width: number, buckets: Bucket[], failures: Mark[], streams: Mark[], jobs: Mark[]}} timeline
 */

/** The moments at which a pod itself does harm. */
const DEATHS = ["killed", "crashed", "holdsDropped"];

/** @type {Data} */
const data = JSON.parse(byId("data").textContent ?? "");
