-- What the attached traces hold, and where their time goes.
.default top=10

-- Traces
SELECT trace_id, label, dialect, rank, device, event_count, (end_ts - start_ts) / 1e6 AS span_ms
FROM traces ORDER BY trace_id LIMIT $top;
