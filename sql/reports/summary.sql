-- What the attached traces hold, what is wrong with them, and where their time goes.
.default top=10

-- Traces
SELECT min(label) AS first_label, count(*) AS trace_count, format, dialect, device,
  sum(event_count) AS event_count, round(max(end_ts - start_ts) / 1e6, 3) AS longest_ms
FROM traces
GROUP BY CASE WHEN labelled THEN label END, format, dialect, device
ORDER BY min(trace_id)
LIMIT $top;

-- Problems
SELECT severity, code, count(*) AS file_count, sum(count) AS count, min(path) AS first_path,
  first_value(message ORDER BY path, message) AS message
FROM problems
-- Sound traces have these.
WHERE code NOT IN ('dangling_flow', 'overlap', 'open_array')
GROUP BY severity, code
ORDER BY CASE severity WHEN 'warning' THEN 0 WHEN 'hint' THEN 1 ELSE 2 END, file_count DESC, code
LIMIT $top;

-- Device time, the devices that compute least first
-- Needs: device_work
SELECT label, g.trace_id, g.device, round(total_ms, 3) AS total_ms,
  round(100 * computation_ms / nullif(total_ms, 0), 1) AS computation_pct,
  round(100 * exposed_comm_ms / nullif(total_ms, 0), 1) AS exposed_comm_pct,
  round(100 * exposed_memcpy_ms / nullif(total_ms, 0), 1) AS exposed_memcpy_pct,
  round(100 * idle_ms / nullif(total_ms, 0), 1) AS idle_pct
FROM gpu_timeline g JOIN traces t ON t.trace_id = g.trace_id
-- Nsight Compute records no start times.
WHERE format NOT LIKE 'ncu-%'
ORDER BY computation_pct, g.trace_id, g.device
LIMIT $top;

-- Launches as Nsight Compute measured them, the longest kernels first
-- Needs: kernel_metrics
SELECT * EXCLUDE (dur, first_id) FROM _profiled_kernels
ORDER BY dur DESC, first_id
LIMIT $top;

-- Steps of the serving engine by phase, over all traces
-- Needs: marks
SELECT phase, count(*) AS step_count, round(avg(tokens), 1) AS tokens, round(median(wall_dur / 1e6), 3) AS median_ms,
  round(1e9 * sum(tokens) / nullif(sum(wall_dur) FILTER (WHERE tokens IS NOT NULL), 0), 1) AS tokens_per_s
FROM inference_steps
GROUP BY phase
ORDER BY step_count DESC, phase;

-- Device time by category, over all traces
-- Needs: device_work
SELECT category, count(*) AS count, round(sum(dur) / 1e6, 3) AS total_ms,
  round(100.0 * sum(dur) / nullif(sum(sum(dur)) OVER (), 0), 1) AS gpu_pct
FROM kernels
GROUP BY category
ORDER BY total_ms DESC, category
LIMIT $top;

-- Device work by short name, over all traces
-- Needs: device_work
WITH sums AS (
  SELECT kind, name, count(*) AS count, sum(dur) AS dur FROM kernels GROUP BY kind, name
)
SELECT sum(count) AS count, round(sum(dur) / 1e6, 3) AS total_ms,
  round(100.0 * sum(dur) / nullif(sum(sum(dur)) OVER (), 0), 1) AS gpu_pct,
  kind, kernel_label(name) AS kernel
FROM sums
GROUP BY kind, kernel_label(name)
ORDER BY total_ms DESC, kernel, kind
LIMIT $top;

-- Host events by their own time, over all traces
-- Needs: run_events
SELECT count(*) AS count, round(sum(self_dur) / 1e6, 3) AS self_ms, round(max(dur) / 1e6, 3) AS max_ms,
  kind, name
FROM (SELECT trace_id FROM traces WHERE dialect NOT IN ('clang', 'lld')) t
JOIN events e ON e.trace_id = t.trace_id
-- XLA's ops lie on a device, and PyTorch's category `Trace` spans the recording.
WHERE kind IN ('runtime', 'op', 'python', 'annotation', 'other') AND device IS NULL
  AND self_dur > 0 AND cat IS DISTINCT FROM 'Trace'
GROUP BY kind, name
ORDER BY self_ms DESC, name, kind
LIMIT $top;

-- Counters
-- Needs: run_events
SELECT count(*) AS sample_count, round(min(value), 3) AS min_value, round(max(value), 3) AS max_value,
  name, series
FROM (SELECT trace_id FROM traces WHERE dialect NOT IN ('clang', 'lld')) t
JOIN counters c ON c.trace_id = t.trace_id
GROUP BY name, series
ORDER BY sample_count DESC, name, series
LIMIT $top;

-- Peaks of memory, the highest first
-- Needs: memory_blocks
SELECT label, p.trace_id, p.device, round(peak_bytes / 1e6, 3) AS peak_mb, block_count AS blocks,
  round(start_bytes / 1e6, 3) AS start_mb, round(end_bytes / 1e6, 3) AS end_mb
FROM memory_peaks p JOIN traces t ON t.trace_id = p.trace_id
ORDER BY peak_bytes DESC, p.trace_id, p.device
LIMIT $top;

-- The largest owners of those peaks
-- Needs: memory_blocks
SELECT trace_id, device, blocks, round(bytes / 1e6, 3) AS mb, round(peak_pct, 1) AS peak_pct, owner
FROM _peak_owners
ORDER BY bytes DESC, trace_id, device, owner
LIMIT $top;

-- The slowest units, and their share of their build
-- Needs: compilation
SELECT round(total_ms, 1) AS total_ms,
  round(100 * total_ms / nullif(sum(total_ms) OVER (PARTITION BY build), 0), 1) AS build_pct,
  round(frontend_ms, 1) AS frontend_ms, round(backend_ms, 1) AS backend_ms, build, unit
FROM compile_units
ORDER BY total_ms DESC, trace_id
LIMIT $top;

-- Templates by their own time
-- Needs: compilation
SELECT round(own_ms, 1) AS own_ms, round(outermost_ms, 1) AS outermost_ms, count, unit_count, build, pattern
FROM template_groups
ORDER BY own_ms DESC, build, pattern
LIMIT $top;

-- The slowest steps of Ninja
-- Needs: build_steps
SELECT total_ms, build, output
FROM build_steps
WHERE latest
ORDER BY total_ms DESC, trace_id, output
LIMIT $top;

-- The files that most outputs depend on, libraries aside
-- Needs: build_deps
SELECT output_count, rebuild_ms, build, file
FROM rebuild_costs
WHERE NOT is_library_path(file)
ORDER BY output_count DESC, trace_id, file
LIMIT $top;

-- The slowest links
-- Needs: linking
SELECT round(total_ms, 1) AS total_ms, build, output
FROM link_phases
WHERE phase = 'ExecuteLinker'
ORDER BY total_ms DESC, trace_id
LIMIT $top;

-- Kernels by their hardware counters, the longest first
-- Needs: hw_counters
SELECT label, count, round(dur / 1e3, 1) AS total_us, round(tflops_per_s, 3) AS tflops_per_s,
  round(gb_per_s, 1) AS hbm_gb_per_s, round(sol_pct, 1) AS sol_pct, bound, kernel_label(name) AS kernel
FROM roofline
WHERE source = 'counters' AND level = 'hbm'
ORDER BY dur DESC, id
LIMIT $top;

-- Benchmarks, those with the most cases first
-- Needs: benchmarks
SELECT name, variant, count(*) AS case_count, min(dur) / 1e3 AS min_us, max(dur) / 1e3 AS max_us,
  round(max(tflops_per_s), 3) AS best_tflops_per_s, round(max(gb_per_s), 1) AS best_gb_per_s
FROM benchmarks
GROUP BY name, variant
ORDER BY case_count DESC, name, variant
LIMIT $top;

-- Next
-- Layout: prose
WITH notes AS (
  SELECT 1 AS place, 'diagnose says what bounds the steps, and what to fix first.' AS note FROM _features WHERE launches
  UNION ALL
  SELECT 2, 'roofline says what bounds each kernel.' FROM _features WHERE kernel_metrics
  UNION ALL
  SELECT 3, 'build says which changes would save most.' FROM _features WHERE compilation
  UNION ALL
  SELECT 4, 'inference times prefill and decode.' FROM _features WHERE marks
  UNION ALL
  SELECT 5, 'graphs breaks down the replays of CUDA or HIP graphs.' FROM _features WHERE graphs
  UNION ALL
  SELECT 6, 'annotations gives device time by range and Python function.' FROM _features
  WHERE device_work AND (ranges OR python_frames)
  UNION ALL
  SELECT 7, 'stragglers says which rank the others wait for, and why.' FROM _features
  WHERE collectives
  HAVING count(DISTINCT rank) > 1 AND count(DISTINCT rank) = count(*)
  UNION ALL
  SELECT 8, 'memory says who holds the peak.' FROM _features WHERE allocations OR memory_blocks
  UNION ALL
  SELECT 10, 'diff says which benchmarks and kernels became slower or faster.' FROM _features
  WHERE measured_points
  HAVING count(DISTINCT label) > 1
  UNION ALL
  SELECT 9, 'diff says what changed in a step between the runs.' FROM _features
  WHERE device_work AND NOT (labelled AND label = 'capture')
  HAVING count(DISTINCT label) > 1 AND (bool_or(labelled) OR count(DISTINCT rank) < count(*))
)
SELECT 'The report ' || note AS note FROM notes GROUP BY place, notes.note ORDER BY place;
