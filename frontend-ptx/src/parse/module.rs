//! The module header and the directives at module scope.

use nom::Parser;
use nom::character::complete::{char, u32 as decimal};
use nom::combinator::{cut, opt, recognize};
use nom::multi::many0_count;
use nom::sequence::{preceded, separated_pair, terminated};

use super::body::{body, skip_block, starts_function};
use super::constant::{count, integer_expression, offset};
use super::declaration::{attribute, linkage, pragma, prototype, variables};
use super::token::{
    Fault, Parsed, SyntaxError, after, between, commas, dotted, failure, first_token, keyword, mismatch,
    name, peek, punctuation, semicolon, skip_trivia, string, symbol,
};
use crate::ast::{Body, Function, Item, Module};
use crate::report::{Problem, Report};

/// The newest PTX ISA that this front end was checked against.
const NEWEST_VERSION: (u32, u32) = (9, 5);

/// `None` when the text is not a PTX module at all.
pub(super) fn module<'a>(source: &'a str, report: &mut Report) -> Option<Module<'a>> {
    let text = source
        .trim_start_matches('\u{feff}')
        .trim_end_matches(|c: char| c == '\0' || c.is_ascii_whitespace());
    let start = skip_banner(text);
    if keyword(".version")(start).is_err() {
        report.add(missing_header(start));
        return None;
    }
    let mut parser = ModuleParser { source, module: Module::default(), report, braces_match: true };
    let mut input = match parser.header(start) {
        Ok((rest, ())) => rest,
        Err(error) => {
            parser.report.add(SyntaxError::of(error, start).problem());
            return None;
        }
    };
    loop {
        input = skip_banner(input);
        if input.is_empty() || parser.report.is_full() {
            return Some(parser.module);
        }
        if let Ok((_, version)) = keyword(".version")(input) {
            let problem = Problem::new(version, "a second module starts here");
            parser.report.add(
                problem.note("a file holds one module; `cuobjdump -xptx all` writes each to its own file"),
            );
            return Some(parser.module);
        }
        input = parser.item(input).map(|(rest, ())| rest).unwrap_or_else(|error| {
            let error = SyntaxError::of(error, input);
            parser.report.add(error.problem());
            parser.module.incomplete = true;
            if error.fault == Fault::MissingSemicolon { error.rest } else { skip_item(input) }
        });
    }
}

/// Skips trivia, and the headings that `cuobjdump -ptx` prints around a module.
fn skip_banner(input: &str) -> &str {
    let input = skip_trivia(input);
    if !input.starts_with("Fatbin ") && !input.starts_with("member ") {
        return input;
    }
    let is_heading = |line: &&str| !line.trim_start().starts_with(['.', '/']);
    skip_trivia(&input[input.split_inclusive('\n').take_while(is_heading).map(str::len).sum::<usize>()..])
}

fn missing_header(start: &str) -> Problem {
    let opening = &start[..start.floor_char_boundary(4096)];
    if start.is_empty() {
        return Problem::new(start, "the file holds no PTX");
    } else if start.starts_with("/*") {
        return SyntaxError { rest: start, fault: Fault::Expected(".version") }.problem();
    }
    let advice = if opening.contains('\0') {
        "this looks like a binary file; PTX is text"
    } else if opening.contains("#include") || opening.contains("__global__") {
        "this looks like CUDA source; `nvcc -ptx` turns that into PTX"
    } else {
        "a PTX module begins with `.version` and `.target`; if this is an excerpt, give the whole file"
    };
    Problem::new(first_token(start), "the file starts without a module header").note(advice)
}

/// Skips a malformed item: up to a `;` or `}` outside braces that a directive follows.
fn skip_item(input: &str) -> &str {
    let mut depth = 0usize;
    for (at, byte) in punctuation(input) {
        depth = (depth + usize::from(byte == b'{')).saturating_sub(usize::from(byte == b'}'));
        let rest = &input[at + 1..];
        if peek(rest) == b'.' && (depth == 0 || starts_function(rest)) {
            return rest;
        }
    }
    &input[input.len()..]
}

struct ModuleParser<'a, 'r> {
    source: &'a str,
    module: Module<'a>,
    report: &'r mut Report,
    /// Whether counting braces has found the end of every body so far.
    braces_match: bool,
}

impl<'a> ModuleParser<'a, '_> {
    fn header(&mut self, input: &'a str) -> Parsed<'a, ()> {
        let number = skip_trivia(keyword(".version")(input)?.0);
        let (rest, version) = separated_pair(decimal, char('.'), decimal)
            .parse(number)
            .map_err(|_: nom::Err<()>| failure(number, Fault::Expected("a version such as `8.0`")))?;
        if version > NEWEST_VERSION {
            let (text, (major, minor)) = (between(number, rest), NEWEST_VERSION);
            let message =
                format!("PTX {}.{} is newer than {major}.{minor}, the latest known", version.0, version.1);
            self.report.add(Problem::warning(text, message));
        }
        let target = preceded(keyword(".target"), commas(name));
        let address_size =
            preceded(keyword(".address_size"), cut(|input| recognize(count).parse(skip_trivia(input))));
        let (rest, (target, address_size)) = (target, opt(address_size)).parse(rest)?;
        self.module = Module { version, target, address_size, ..Module::default() };
        Ok((rest, ()))
    }

    fn item(&mut self, input: &'a str) -> Parsed<'a, ()> {
        if let Some(rest) = after(input, b';') {
            return Ok((rest, ()));
        }
        let (rest, item) = match dotted(input)? {
            (rest, ".file") => file(rest)?,
            (rest, ".section") => section(rest)?,
            (rest, ".pragma") => pragma.map(Item::Pragma).parse(rest)?,
            (rest, ".alias") => terminated(separated_pair(name, symbol(b','), name), semicolon)
                .map(|(alias, aliasee)| Item::Alias(alias, aliasee))
                .parse(rest)?,
            (rest, ".target") => {
                return commas(name).map(|names| self.module.target.extend(names)).parse(rest);
            }
            _ if starts_function(input) => self.function(input)?,
            _ => {
                return variables
                    .map(|list| self.module.items.extend(list.into_iter().map(Item::Variable)))
                    .parse(input);
            }
        };
        self.module.items.push(item);
        Ok((rest, ()))
    }

    fn function(&mut self, input: &'a str) -> Parsed<'a, Item<'a>> {
        let (rest, (linkage, kind, attribute, prototype)) =
            (linkage, dotted, opt(attribute), prototype).parse(input)?;
        let start = skip_trivia(rest);
        let (rest, body) = match peek(start) {
            b'{' => {
                let rest = self.skip_body(start);
                (rest, Some(between(start, rest)))
            }
            b';' => (&start[1..], None),
            // A declaration may omit its semicolon.
            _ if start.is_empty() || starts_function(start) || variables(start).is_ok() => (rest, None),
            _ => return mismatch(rest, Fault::Expected("`{` or `;`")),
        };
        Ok((
            rest,
            Item::Function(Function { linkage, is_kernel: kind == ".entry", attribute, prototype, body }),
        ))
    }

    /// Counts braces, which is quick. Once that goes astray, the real parser finds where each body ends;
    /// its errors come again when the body is parsed for use.
    fn skip_body(&mut self, text: &'a str) -> &'a str {
        if self.braces_match {
            match skip_block(text) {
                Some(rest) if matches!(peek(rest), b'.' | 0) => return rest,
                _ => self.braces_match = false,
            }
        }
        body(text, Body::default(), &mut Report::new(self.source)).1
    }
}

/// What follows `.file`: an index, a path, and perhaps a time stamp and a size.
fn file(input: &str) -> Parsed<'_, Item<'_>> {
    let extras = (opt(string), many0_count(preceded(symbol(b','), count)));
    terminated((count, string), extras).map(|(index, path)| Item::File(index, path)).parse(input)
}

/// What follows `.section`: a name, then labels and lists of data in braces.
fn section(input: &str) -> Parsed<'_, Item<'_>> {
    let (mut input, section) = terminated(dotted.or(name), symbol(b'{')).parse(input)?;
    let label = || name.or(dotted);
    let datum = |input| {
        let reference = (label(), opt((symbol(b'-'), label())), offset);
        integer_expression.map(drop).or(reference.map(drop)).parse(input)
    };
    loop {
        if let Some(rest) = after(input, b'}') {
            return Ok((rest, Item::Section(section)));
        }
        (input, ()) = match dotted(input) {
            Ok((rest, ".b8" | ".b16" | ".b32" | ".b64")) => commas(datum).map(drop).parse(rest)?,
            _ => terminated(label().map(drop), symbol(b':'))
                .parse(input)
                .or_else(|_| mismatch(input, Fault::Expected("a label or data such as `.b8 0`")))?,
        };
    }
}
