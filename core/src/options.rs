//! The options of an OpenCL compiler, as users give them for a program or for a text kernel.

/// One option.
pub enum BuildOption {
    /// `-D`, with the name of a macro and its value.
    Define(String, String),
    /// `-I`, with a folder.
    Folder(String),
    /// Any other word.
    Flag(String),
}

/// The options in a text, or what is wrong with it.
pub fn parse(text: &str) -> Result<Vec<BuildOption>, String> {
    let (mut options, mut words) = (Vec::new(), words(text)?.into_iter());
    while let Some(word) = words.next() {
        let Some((flag @ ("-D" | "-I"), joined)) = word.split_at_checked(2) else {
            options.push(BuildOption::Flag(word));
            continue;
        };
        let value = if joined.is_empty() { words.next() } else { Some(joined.into()) };
        let value = value.ok_or_else(|| format!("nothing follows {flag}"))?;
        options.push(if flag == "-I" {
            BuildOption::Folder(value)
        } else {
            let (name, value) = value.split_once('=').unwrap_or((&value, "1"));
            BuildOption::Define(name.into(), value.into())
        });
    }
    Ok(options)
}

/// Splits options at white space outside double quotes. `\"` is a quote that stays. Any other
/// backslash stays too, unlike in a shell, since it may be part of a path.
fn words(text: &str) -> Result<Vec<String>, String> {
    let (mut words, mut is_quoted) = (vec![String::new()], false);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let word = words.last_mut().expect("there is always one");
        match character {
            '\\' if characters.next_if_eq(&'"').is_some() => word.push('"'),
            '"' => is_quoted = !is_quoted,
            space if space.is_whitespace() && !is_quoted => words.push(String::new()),
            other => word.push(other),
        }
    }
    words.retain(|word| !word.is_empty());
    if is_quoted { Err(format!("a quote is left open in {text:?}")) } else { Ok(words) }
}

/// Whether a word has only the characters of a name, and those of `also`.
pub fn is_plain(word: &str, also: &str) -> bool {
    !word.is_empty()
        && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || also.contains(c))
}

/// The line that defines a macro, unless its name or its value would be read as anything else.
pub fn definition(name: &str, value: &str) -> Result<String, String> {
    let with_parameters = name.strip_suffix(')').and_then(|name| name.split_once('('));
    let (stem, parameters) = with_parameters.unwrap_or((name, ""));
    let is_name = is_plain(stem, "") && !stem.starts_with(|c: char| c.is_ascii_digit());
    if !is_name || !(parameters.is_empty() || is_plain(parameters, ",. ")) {
        return Err(format!("{name:?} is not the name of a macro"));
    }
    if value.contains(['\n', '\r', '\0']) || value.trim_end().ends_with('\\') {
        return Err(format!("the value of {name} must be one line, and is {value:?}"));
    }
    Ok(format!("#define {name} {value}\n"))
}
