//! The faults of DataFusion that we work around, by the name of the file. When a row fails here, DataFusion
//! has mended that fault; once all the rows of a workaround are gone, it can go too.

use tracesql::Session;
use tracesql::datafusion::arrow::array::RecordBatch;
use tracesql::datafusion::arrow::util::display::array_value_to_string;
use tracesql::datafusion::prelude::SessionContext;

const TABLES: &str = "WITH a(k, x) AS (VALUES (1, 0), (1, 3), (2, NULL), (NULL, 5))";

/// The workaround, a query of one value, and that value.
#[rustfmt::skip]
const FAULTS: &[(&str, &str, &str)] = &[
    ("bracketed_sides", "SELECT ((SELECT max(k) FROM a) UNION (SELECT 2)) + ((SELECT 1) * 2)", "4"),
    ("duplicates", "SELECT count(*) FROM (SELECT k FROM a EXCEPT ALL SELECT 1)", "3"),
    ("empty_sorts", "SELECT count(*) FROM (SELECT * FROM range(9) ORDER BY random() LIMIT 5)", "5"),
    ("guards", "SELECT count(*) FROM a WHERE x <> 0 AND 9 / x > 1", "1"),
    ("keys", "SELECT count(*) FROM (SELECT DISTINCT k FROM (SELECT k, unnest([1, 2]) FROM (SELECT k FROM a GROUP BY k)))", "3"),
    ("keys", "SELECT count(*) FROM (SELECT DISTINCT k FROM (SELECT g.k, max(x) FROM (SELECT k FROM a GROUP BY k) g JOIN a ON g.k = a.k GROUP BY g.k, x))", "2"),
    ("list_items", "SELECT count(*) FROM a WHERE EXISTS (SELECT 1 FROM a b WHERE [b.k] = [a.k + 1])", "3"),
    ("lists", "SELECT count(k + 0 IN (7, CASE WHEN x > 0 THEN 1 END)) FROM a", "1"),
    ("markers", "SELECT concat(max(x::TEXT), max(x)) FROM a", "55"),
    ("misleading_inputs", "SELECT b.one FROM a LEFT JOIN (SELECT 1 AS one) b ON a.k = 2 ORDER BY b.one NULLS LAST, a.x NULLS LAST", "1"),
    ("misleading_inputs", "SELECT array_agg(x) OVER (ORDER BY x ROWS 1 PRECEDING) AS l FROM (SELECT x FROM a WHERE k = 1 ORDER BY x DESC NULLS FIRST LIMIT 2) ORDER BY x DESC", "[0, 3]"),
    ("misleading_inputs", "SELECT count(k) FROM (SELECT k FROM a WHERE k = 1 GROUP BY ROLLUP (k, x) ORDER BY k NULLS FIRST, x NULLS LAST LIMIT 1)", "0"),
    ("null_keys", "SELECT count(*) FROM a JOIN a b ON a.k IS NOT DISTINCT FROM b.k WHERE a.x = b.x", "3"),
    ("running", "SELECT max(x) OVER (ORDER BY x NULLS LAST ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS m FROM a ORDER BY m NULLS LAST", "0"),
    ("signed_zeros", "SELECT count(*) FROM a WHERE round(x / -100.0) IN (0, 5, 6, 7, 8)", "3"),
    ("simplify", "SELECT count(k IN (1, 5, 6, 7) AND k IN (2, 8, 9, 10)) FROM a", "3"),
    ("simplify", "SELECT count(k::TEXT ~ '.*') FROM a", "3"),
    ("simplify", "SELECT max(-(k & x)) FROM a", "0"),
    ("simplify", "SELECT count(CASE WHEN x <> 0 THEN 9 / x > 1 END) FROM a", "2"),
    ("simplify", "SELECT count(*) FROM a WHERE try_cast(x * 30 AS TINYINT) > 1", "1"),
    ("subqueries", "SELECT count(*) FROM a WHERE k NOT IN (SELECT x FROM a) OR x = 3", "1"),
    ("subqueries", "SELECT count(*) FROM a WHERE EXISTS (SELECT count(*) FROM a b WHERE b.k = a.x)", "4"),
    ("subqueries", "SELECT max((SELECT k FROM a b WHERE b.x = a.x + 3)) FROM a", "1"),
    ("totals", "SELECT count(*) FROM (SELECT max(x) FROM a HAVING (SELECT false))", "0"),
];

fn only_value(batches: &[RecordBatch]) -> Option<String> {
    let batch = batches.iter().find(|batch| batch.num_rows() > 0)?;
    array_value_to_string(batch.column(0), 0).ok()
}

#[tokio::test(flavor = "multi_thread")]
async fn each_workaround_is_still_needed() {
    let (plain, session) = (SessionContext::new(), Session::new().unwrap());
    for &(workaround, query, right) in FAULTS {
        let sql = format!("{TABLES} {query}");
        let ours = session.sql(&sql).await.unwrap();
        assert_eq!(only_value(&ours).as_deref(), Some(right), "{query}");
        // Some faults show only in one order of DataFusion's partitions.
        let mut is_needed = false;
        for _ in 0..30 {
            let theirs = async { plain.sql(&sql).await?.collect().await }.await.unwrap_or_default();
            is_needed = only_value(&theirs).as_deref() != Some(right);
            if is_needed {
                break;
            }
        }
        assert!(is_needed, "{workaround} is not needed for {query}");
    }
}
