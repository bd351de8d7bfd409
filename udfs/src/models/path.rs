//! One spelling for a path, found without the file system: traces come from other machines.

const SEPARATORS: [char; 2] = ['/', '\\'];
/// Where package managers and compilers keep their headers.
const LIBRARY_ROOTS: [&str; 5] = ["/usr/", "/opt/", "/nix/store/", "/Library/", "/Applications/"];
const LIBRARY_FOLDERS: [&str; 9] = [
    "Program Files",
    "Program Files (x86)",
    "_deps",
    "third_party",
    "third-party",
    "vcpkg_installed",
    ".conan",
    ".conan2",
    "site-packages",
];

fn root_len(path: &str) -> usize {
    match path.as_bytes() {
        [b'/' | b'\\', ..] => 1,
        [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic() => 3,
        _ => 0,
    }
}

/// On Unix or on Windows.
pub fn is_absolute_path(path: &str) -> bool {
    root_len(path) > 0
}

/// Whether a normalised path is other people's code.
pub fn is_library_path(path: &str) -> bool {
    // Container images keep the user's project in /usr/src.
    LIBRARY_ROOTS.iter().any(|root| path.starts_with(root)) && !path.starts_with("/usr/src/")
        || path.rsplit('/').skip(1).any(|folder| LIBRARY_FOLDERS.contains(&folder))
}

/// Uses `/` throughout, drops empty and `.` parts, and lets `..` remove the part before it.
pub fn normalize_path(path: &str) -> String {
    let (root, rest) = path.split_at(root_len(path));
    let mut parts = Vec::new();
    for part in rest.split(SEPARATORS) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => {
                parts.pop();
            }
            // Nothing lies above a root.
            ".." if !root.is_empty() => {}
            _ => parts.push(part),
        }
    }
    root.replace('\\', "/") + &parts.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths() {
        for (path, normal) in [
            ("../src/app/../../include/a.h", "../include/a.h"),
            ("../../a.h", "../../a.h"),
            ("/usr/bin/../lib/./a.h", "/usr/lib/a.h"),
            ("/../a.h", "/a.h"),
            (r"C:\Program Files\sys/stat.h", "C:/Program Files/sys/stat.h"),
            (r"C:\..\a.h", "C:/a.h"),
            ("./src//a.h", "src/a.h"),
            (r"src\external/../Arena.h", "src/Arena.h"),
            ("", ""),
        ] {
            assert_eq!(normalize_path(path), normal);
        }
    }
}
