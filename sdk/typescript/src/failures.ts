// Tells a call that failed from one whose effect is unknown.

import { field } from "./json.js";
import type { Status } from "./types.js";

const MOST_CAUSES = 32;

// HTTP and database libraries have errors of their own for a lost reply, which share only words.
const LOST_NAME =
  /Timeout|TIMEOUT|TIMEDOUT|Abort|ECONNABORTED|ECONNRESET|EPIPE|UND_ERR_SOCKET|ERR_CANCELED|PREMATURE_CLOSE|CONNECTION_LOST/;
const LOST_TEXT = new RegExp(
  [
    /timed out|i\/o timeout|timeout ?(error|expired|exceeded)|timeout of \d+ ?ms exceeded/,
    /read ?timeout|\b(write|socket)timeout|deadline[ _]?exceeded|context canceled/,
    /(operation|request) was (aborted|cancell?ed)|(^|: )(terminated|aborted|fetch failed)$/,
    /connection (to server )?(was |is )?(reset|aborted|closed|lost|terminated)|invalid connection/,
    /(lost|closed( the)?|terminating) connection|(server|remote) ?disconnected|server has gone away/,
    /broken pipe|socket hang up|other side closed|ended prematurely|premature close/,
    /unexpected EOF|: EOF$|EOF detected|SSL SYSCALL error|(^|\.\.\. )no data received/,
    /IncompleteRead|RemoteProtocolError|\b(Abort|Cancelled|Read|ChunkedEncoding)Error\b/,
    /\b(ECONNRESET|ECONNABORTED|EPIPE|ETIMEDOUT)\b|server sent GOAWAY|stream error: stream ID/,
    /(code = |StatusCode\.|\b14 )Unavailable|\((InternalFailure|ServiceUnavailable|InternalError)\)/,
    /\b(http|status|status[ _]?code|error code|http error|server error)\W{1,3}5\d\d\b/,
    /\b(error|returned|answered|responded|(responded|failed) with)[ :(]{1,3}5\d\d([:)"]|\.?$)/,
    /\b5\d\d (server error|error responses)/,
    /internal server error|bad gateway|service unavailable|gateway time-?out/,
  ]
    .map((part) => part.source)
    .join("|"),
  "i",
);
// Where HTTP clients, and the libraries built on them, keep a response's status.
const STATUS_PATHS = [
  ["status"],
  ["statusCode"],
  ["response", "status"],
  ["response", "statusCode"],
  ["$metadata", "httpStatusCode"],
];

/**
 * Returns "unknown" after an abort, a timeout, a lost connection or an HTTP 5xx. The failure is
 * whatever was thrown, or the text that a framework has made of it.
 */
export function statusOf(failure: unknown): Status {
  const causes = [failure];
  for (let i = 0; i < Math.min(causes.length, MOST_CAUSES); i++) {
    const cause = causes[i];
    if (replyWasLost(cause)) return "unknown";
    const members: unknown[] = cause instanceof AggregateError ? cause.errors : [];
    causes.push(...[field(cause, "cause"), ...members].filter(Boolean));
  }
  return "error";
}

function replyWasLost(error: unknown): boolean {
  const names = [field(error, "name"), field(error, "constructor", "name"), field(error, "code")];
  if (names.some((name) => typeof name === "string" && LOST_NAME.test(name))) return true;
  const status = STATUS_PATHS.map((path) => field(error, ...path)).find(isErrorStatus);
  if (status) return status >= 500;
  const text = field(error, "message") ?? error;
  if (text === "fetch failed" && field(error, "cause")) return false; // the cause says whether anything was sent
  return typeof text === "string" && LOST_TEXT.test(text);
}

function isErrorStatus(value: unknown): value is number {
  return typeof value === "number" && value >= 400 && value < 600;
}
