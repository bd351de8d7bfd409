-- Device time by the program's own names: its ranges, its Python functions, and a flame graph.
.default top=15

-- Ranges by device time, over all traces; # stands for a number
-- Needs: ranges, device_work
WITH folded AS (
  SELECT regexp_replace(annotation, '[0-9]+', '#', 'g') AS name, sum(count) AS count, sum(kernel_count) AS kernel_count,
    -- Added as whole nanoseconds, so that the order of the files cannot change a digit.
    sum(round(host_us * 1e3)) / 1e3 AS host_us, sum(round(gpu_us * 1e3)) / 1e3 AS gpu_us,
    sum(round(self_gpu_us * 1e3)) / 1e3 AS self_gpu_us
  FROM annotation_summary
  GROUP BY 1
)
SELECT coalesce(name, '(outside all ranges)') AS annotation, round(gpu_us / 1e3, 3) AS gpu_ms,
  round(self_gpu_us / 1e3, 3) AS self_gpu_ms, round(100 * self_gpu_us / nullif(sum(self_gpu_us) OVER (), 0), 1) AS self_pct,
  round(host_us / 1e3, 3) AS host_ms, count, kernel_count
FROM folded
WHERE kernel_count > 0
ORDER BY gpu_ms DESC, annotation
LIMIT $top;

-- Python functions by the device time that they launch, themselves or through PyTorch
-- Needs: python_frames, device_work
SELECT concat(file, '(', line, '): ', "function") AS "function", round(sum(round(own_us * 1e3)) / 1e6, 3) AS own_ms,
  round(sum(round(total_us * 1e3)) / 1e6, 3) AS total_ms, sum(kernel_count) AS kernel_count
FROM python_summary
WHERE own_us > 0
GROUP BY 1
ORDER BY own_ms DESC, 1
LIMIT $top;

-- Device time by call stack
-- Plot: flame
-- Only: drawn
-- Needs: launches
WITH sums AS (
  SELECT short_stack, name, sum(dur) AS dur
  FROM call_stacks
  WHERE kind IN ('kernel', 'collective', 'memset') OR kind LIKE 'memcpy%'
  GROUP BY short_stack, name
)
SELECT short_stack, kernel_label(name) AS name, sum(dur) AS dur
FROM sums
GROUP BY 1, 2
ORDER BY dur DESC, 1, 2;
