//! Functions of C++ names, symbols and paths.

use std::sync::{Arc, OnceLock};

use datafusion::logical_expr::ScalarUDF;

use super::definition::Definition;
use super::definition::Parameter::Text;
use super::scalar::{Body, Function};
use crate::memoized::{demangle, kernel_label, kernel_name, memoized_template_pattern, template};
use crate::models::path::{is_library_path, normalize_path};

const SECTION: &str = "Names and paths";

pub const FUNCTIONS: &[Function] = &[
    Function {
        definition: Definition {
            section: SECTION,
            syntax: "template_name(name)",
            parameters: &[Text],
            description: "A C++ name up to its first template argument list. A name without one, \
                or whose brackets do not balance, is unchanged. NULL only for NULL.",
            example: "SELECT template_name('std::map<int, char>::find')",
        },
        body: Body::Text(|row| {
            let name = row.text(0)?;
            let outline = &template(name).outline;
            Some(outline.as_ref().map_or(name, |outline| outline.name(name)).into())
        }),
    },
    Function {
        definition: Definition {
            section: SECTION,
            syntax: "template_pattern(name)",
            parameters: &[Text],
            description: "A C++ name with `<$>` for each outermost template argument list, so \
                that the instantiations of one template group together. A name whose brackets do \
                not balance is unchanged. NULL only for NULL.",
            example: "SELECT template_pattern('std::map<int, char>::find')",
        },
        body: Body::SharedText(|row| row.text(0).map(memoized_template_pattern)),
    },
    Function {
        definition: Definition {
            section: SECTION,
            syntax: "template_args(name)",
            parameters: &[Text],
            description: "The arguments in the first template argument list of a C++ name, as a \
                list of text. NULL if there is no such list or the brackets do not balance.",
            example: "SELECT template_args('std::map<int, std::pair<int, char>>')",
        },
        body: Body::TextList(|row| {
            let name = row.text(0)?;
            template(name).outline.as_ref()?.args(name)
        }),
    },
    Function {
        definition: Definition {
            section: SECTION,
            syntax: "template_depth(name)",
            parameters: &[Text],
            description: "How deeply the template argument lists of a C++ name nest; 0 if it has \
                none. NULL if the brackets do not balance.",
            example: "SELECT template_depth('std::map<int, std::pair<int, char>>')",
        },
        body: Body::Bigint(|row| template(row.text(0)?).outline.as_ref()?.depth.try_into().ok()),
    },
    Function {
        definition: Definition {
            section: SECTION,
            syntax: "demangle(symbol)",
            parameters: &[Text],
            description: "The C++ name behind an Itanium (`_Z`) or Microsoft (`?`) symbol. Other \
                text is unchanged, as is a symbol that is damaged or too large to expand. NULL \
                only for NULL.",
            example: "SELECT demangle('_ZN3lib3BoxIiElsEi')",
        },
        body: Body::SharedText(|row| row.text(0).map(demangle)),
    },
    Function {
        definition: Definition {
            section: SECTION,
            syntax: "kernel_name(name)",
            parameters: &[Text],
            description: "A kernel's name for display: demangled, with its namespaces, and without \
                `.kd`, return type, template arguments or parameters. A label such as \
                `Memset (Device)` is unchanged. NULL only for NULL.",
            example: "SELECT kernel_name('void at::native::fill<4, float>(int, float*)')",
        },
        body: Body::SharedText(|row| row.text(0).map(kernel_name)),
    },
    Function {
        definition: Definition {
            section: SECTION,
            syntax: "kernel_label(name)",
            parameters: &[Text],
            description: "As `kernel_name`, but for a template that launches many unrelated \
                kernels (`cutlass::device_kernel`, `cutlass::Kernel`, `cutlass::Kernel2`, \
                `ck_tile::kentry`), the kernel in its template arguments. Group kernels by it. \
                NULL only for NULL.",
            example: "SELECT kernel_label('void cutlass::device_kernel<flash::Forward<64>>(Params)')",
        },
        body: Body::SharedText(|row| row.text(0).map(kernel_label)),
    },
    Function {
        definition: Definition {
            section: SECTION,
            syntax: "normalize_path(path)",
            parameters: &[Text],
            description: "A path with `/` as its only separator, no empty or `.` parts, and each \
                `..` resolved where a part precedes it. The file system is not consulted. NULL \
                only for NULL.",
            example: "SELECT normalize_path('../src/app/../../include/a.h')",
        },
        body: Body::Text(|row| Some(normalize_path(row.text(0)?).into())),
    },
    Function {
        definition: Definition {
            section: SECTION,
            syntax: "is_library_path(path)",
            parameters: &[Text],
            description: "Whether a path is other people's code. Once normalised, it starts with \
                `/usr/` (but not `/usr/src/`), `/opt/`, `/nix/store/`, `/Library/` or \
                `/Applications/`, or has a folder `Program Files`, `Program Files (x86)`, `_deps`, \
                `third_party`, `third-party`, `vcpkg_installed`, `.conan`, `.conan2` or \
                `site-packages`. NULL only for NULL.",
            example: "SELECT is_library_path('_deps/fmt-src/include/fmt/core.h')",
        },
        body: Body::Boolean(|row| Some(is_library_path(&normalize_path(row.text(0)?)))),
    },
];

/// `kernel_category`. Its rules are the readers', which this crate does not know, so the caller
/// gives them.
pub fn kernel_category_function(rules: fn(&str) -> &'static str) -> Arc<ScalarUDF> {
    static RULES: OnceLock<fn(&str) -> &'static str> = OnceLock::new();
    static FUNCTION: Function = Function {
        definition: Definition {
            section: SECTION,
            syntax: "kernel_category(name)",
            parameters: &[Text],
            description: "What a kernel does, told by words in its name: `attention`, \
                `communication`, `conv`, `elementwise`, `embedding`, `gemm`, `kv_cache`, `layout`, \
                `moe`, `norm`, `pool`, `quantize`, `reduce`, `softmax` or `other`. Unlike \
                `kernels.category` it knows no categories of yours. NULL only for NULL.",
            example: "SELECT kernel_category('nvjet_tst_128x64_TNT')",
        },
        body: Body::Text(|row| Some(RULES.get()?(row.text(0)?).into())),
    };
    RULES.get_or_init(|| rules);
    FUNCTION.to_udf()
}

#[cfg(test)]
mod tests {
    use crate::testing::query;

    #[test]
    fn template_functions_agree_on_lists_and_balance() {
        let sql = "SELECT template_name(s), template_pattern(s), template_args(s), template_depth(s)
            FROM (VALUES ('A<b, C<d>>::f'), ('List<>'), ('main'), ('A<b'), (NULL), ('List<>')) AS t(s)";
        let rows = [
            "A, A<$>::f, [b, C<d>], 2",
            "List, List<$>, [], 1",
            "main, main, NULL, 0",
            "A<b, A<b, NULL, NULL",
            "NULL, NULL, NULL, NULL",
            "List, List<$>, [], 1",
        ];
        assert_eq!(query(sql), rows.join("; "));
    }

    #[test]
    fn cached_functions_keep_their_results_apart() {
        assert_eq!(query("SELECT demangle('_Z3usev'), kernel_name('_Z3usev')"), "use(), use");
    }
}
