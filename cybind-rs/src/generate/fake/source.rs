//! Writes the C source of one fake: its tables, a function for each symbol, and the library's own code.

use std::collections::BTreeMap;
use std::fmt::Write;

use itertools::Itertools;

use super::by_value::StandIns;
use super::c_text::{integer, string, strings};
use super::parameters::{self, Access, Argument, Shape};
use super::symbols::Symbol;
use super::types::{Scope, Types};
use super::{Fake, defaults};
use crate::base::error::Result;
use crate::model::{FAKE_SECTION, Index, Kind, Target, Type, Value, Variable};
use crate::spec::workspace::Project;
use crate::spec::{Capacity, LibrarySpec};

const EXPORTED: &str = "__attribute__((visibility(\"default\")))";
/// The size of a variable whose header does not tell it, such as `extern const char name[]`.
const UNKNOWN_SIZE: u64 = 256;

pub fn of(project: &Project, fake: &Fake<'_>, symbols: &[Symbol<'_>], title: &str) -> Result<String> {
    let scope = |at: usize| (at, Scope::new(fake.spec, Index::new(&fake.versions[at].library), at));
    let versions = symbols.iter().map(|symbol| symbol.version).chain([fake.wanted]).unique();
    let scopes = BTreeMap::from_iter(versions.map(scope));
    let (variables, functions): (Vec<&Symbol<'_>>, Vec<_>) =
        symbols.iter().partition(|symbol| matches!(symbol.item.kind, Kind::Variable(_)));
    let (types, stand_ins, code, table) = Default::default();
    let mut writer = Writer { fake, scopes: &scopes, functions: &functions, types, stand_ins, code, table };
    functions.iter().enumerate().for_each(|(position, symbol)| writer.add_function(position, symbol));
    for (position, symbol) in variables.iter().enumerate() {
        if let Kind::Variable(variable) = &symbol.item.kind {
            writer.add_variable(position, symbol, variable);
        }
    }
    let library = writer.library(project, title)?;

    let mut source = "#include \"fake.h\"\n".to_owned();
    writer.stand_ins.write(&mut source);
    let Writer { types, code, table, .. } = writer;
    let declaration = format!("static struct function functions[{}]", functions.len() + 1);
    let _ =
        writeln!(source, "{}{declaration};\n{code}{declaration} = {{\n{table}}};\n{library}", types.source);
    let _ = writeln!(source, "__attribute__((used, section(\"{FAKE_SECTION}\")))");
    let _ = writeln!(source, "static const char mark[] = {};", string(title));
    match &fake.spec.fake.code {
        Some(name) => {
            let code = project.templates.source(name.get_ref());
            let code = code.map_err(|error| fake.spec.source.locate(name.span(), error))?;
            let _ = write!(source, "#line 1 {}\n{code}", string(&format!("templates/{name}")));
        }
        None => source.push_str("const struct behaviour fake_behaviours[] = {{0}};\n"),
    }
    Ok(source)
}

struct Writer<'w, 'a> {
    fake: &'a Fake<'a>,
    /// By the position of the version.
    scopes: &'w BTreeMap<usize, Scope<'a>>,
    functions: &'w [&'w Symbol<'a>],
    types: Types,
    stand_ins: StandIns,
    code: String,
    /// The rows of `functions`.
    table: String,
}

impl<'a> Writer<'_, 'a> {
    fn add_function(&mut self, position: usize, symbol: &Symbol<'a>) {
        let signature = self.define(position, symbol).unwrap_or_else(|| {
            // Nothing is known of how it is called, so it reads no argument and returns 0.
            let head = head(position, symbol, "long", "void", None);
            let _ = writeln!(self.code, "{head} {{ fake_call(&functions[{position}], 0, 0); return 0; }}");
            String::new()
        });
        let (major, minor) = symbol.since.map_or((0, 0), |release| (release.major, release.minor));
        let _ = writeln!(
            self.table,
            "{{{}, {}, {}, {}, {}, {major}, {minor}, (void (*)(void))function_{position}{signature}}},",
            string(symbol.symbol),
            string(&symbol.item.name),
            string(symbol.family),
            symbol.variant.map_or("0".to_owned(), string),
            strings(symbol.names.iter().copied()),
        );
    }

    /// Defines the symbol, and gives the rest of its row. `None` if the model cannot tell how it is called.
    fn define(&mut self, position: usize, symbol: &Symbol<'a>) -> Option<String> {
        let Kind::Function(function) = &symbol.item.kind else { return None };
        let (scopes, signature) = (self.scopes, &function.signature);
        let (scope, name) = (&scopes[&symbol.version], &symbol.item.name);
        let entry = self.fake.spec.function(name, self.fake.versions[symbol.version].patch);
        let arguments = parameters::arguments(scope, name, function, &entry);

        let returns = self.stand_ins.of(&scope.index, &signature.returns)?;
        let declare = |(at, argument): (usize, &Argument<'_>)| {
            Some(format!("{} a{at}", self.stand_ins.of(&scope.index, argument.ty)?))
        };
        let mut declared: Vec<String> = arguments.iter().enumerate().map(declare).collect::<Option<_>>()?;
        declared.extend((signature.variadic && !declared.is_empty()).then(|| "...".to_owned()));
        let declared = if declared.is_empty() { "void".to_owned() } else { declared.join(", ") };
        let head = head(position, symbol, &returns, &declared, signature.convention.as_deref());
        let addresses = String::from_iter((0..arguments.len()).map(|at| format!("&a{at}, ")));
        let call = format!("fake_call(&functions[{position}], (void *[]){{{addresses}0}}");

        let returned = if returns == "void" {
            let _ = writeln!(self.code, "{head} {{ {call}, 0); }}");
            "0".to_owned()
        } else {
            let _ = writeln!(self.code, "{head} {{ {returns} result; {call}, &result); return result; }}");
            match self.status_type() {
                Some(status) if scope.index.resolve(&status) == scope.index.resolve(&signature.returns) => {
                    self.types.address(&scopes[&self.fake.wanted], &status)
                }
                _ => self.types.address(scope, &signature.returns),
            }
        };
        let described = String::from_iter(arguments.iter().map(|it| self.describe(scope, it, &arguments)));
        Some(format!(", {returned}, {}, (const struct parameter[]){{{described}{{0}}}}", arguments.len()))
    }

    fn status_type(&self) -> Option<Type> {
        let name = self.fake.spec.status.as_ref()?.ty.get_ref();
        self.scopes[&self.fake.wanted].index.type_item(name).map(|_| Type::Named(name.clone()))
    }

    /// The initialiser of a `struct parameter`.
    fn describe(&mut self, scope: &Scope<'a>, argument: &Argument<'a>, all: &[Argument<'a>]) -> String {
        let memory = &argument.memory;
        let position = |name: &str| all.iter().position(|other| other.name == name).map(|at| at + 1);
        let number = |capacity: &Capacity| match capacity {
            Capacity::Number(number) => Some(i64::from(*number)),
            Capacity::Named(name) => scope.index.integer(name, Target::Linux),
        };
        let access = match memory.access {
            Access::None => "NO_ACCESS",
            Access::Unknown => "UNKNOWN_ACCESS",
            Access::ReadsString => "READS_STRING",
            Access::Reads => "READS",
            Access::Updates => "UPDATES",
            Access::Writes => "WRITES",
            Access::Lends => "LENDS",
        };
        let shape = match memory.shape {
            Shape::One => "ONE",
            Shape::Full => "FULL",
            Shape::Text => "TEXT",
            Shape::Counted => "COUNTED",
        };
        let mut fields = vec![string(&argument.name), self.types.address(scope, argument.ty)];
        fields.extend([access, shape].map(str::to_owned));
        fields.extend(memory.target.map(|target| self.types.address(scope, target)));
        let mut set =
            |field: &str, value: Option<String>| fields.extend(value.map(|it| format!(".{field} = {it}")));
        match &memory.room {
            Some(Capacity::Named(name)) if let Some(at) = position(name) => {
                set("room_parameter", Some(at.to_string()))
            }
            room => set("room", room.as_ref().and_then(number).map(|room| room.max(0).to_string())),
        }
        let function = |name: &str| self.functions.iter().position(|symbol| symbol.item.name == name);
        set("room_function", memory.room_function.and_then(function).map(|at| format!("&functions[{at}]")));
        set("count_parameter", memory.count.and_then(position).map(|at| at.to_string()));
        let has_code = self.fake.spec.status.as_ref().is_some_and(|status| status.too_small.is_some());
        set("needs_room", (memory.needs_room && has_code).then(|| "true".to_owned()));
        set("limit_parameter", memory.limit.as_deref().and_then(position).map(|at| at.to_string()));
        set("is_list", memory.filler.map(|_| "true".to_owned()));
        set("filler", memory.filler.and_then(number).map(integer));
        if let Some((ty, names)) = memory.target.zip(memory.array_fields)
            && let [Some(array), Some(count)] = names.map(|name| self.types.field_address(scope, ty, name))
        {
            set("array_field", Some(array));
            set("count_field", Some(count));
        }
        format!("{{{}}}, ", fields.join(", "))
    }

    fn add_variable(&mut self, position: usize, symbol: &Symbol<'_>, variable: &Variable) {
        let layout = self.scopes[&symbol.version].index.layout(&variable.ty, Target::Linux);
        let size = layout.map(|layout| layout.size).filter(|size| *size > 0).unwrap_or(UNKNOWN_SIZE);
        let _ = writeln!(
            self.code,
            "{} {} char variable_{position}[{size}] __asm__({}) __attribute__((aligned({}))) = {{0}};",
            if symbol.is_exported { EXPORTED } else { "" },
            if variable.thread_local { "__thread" } else { "" },
            string(symbol.symbol),
            layout.map_or(16, |layout| layout.align),
        );
    }

    /// The definition of `fake_library`.
    fn library(&mut self, project: &Project, title: &str) -> Result<String> {
        let (fake, scopes) = (self.fake, self.scopes);
        let (spec, patch, scope) = (fake.spec, fake.version().patch, &scopes[&fake.wanted]);
        let libraries = Vec::from_iter(project.specs.libraries.iter().map(|library| library.name.as_str()));
        let scripts = defaults::of(project, fake, &scope.index)?;
        let mut fields = vec![
            ("name", string(&spec.name)),
            ("file", string(&spec.required_file(patch)?.linux)),
            ("title", string(title)),
            ("major", patch.major.to_string()),
            ("minor", patch.minor.to_string()),
            ("position", libraries.iter().position(|name| *name == spec.name).unwrap_or(0).to_string()),
            ("functions", "functions".to_owned()),
            ("function_count", self.functions.len().to_string()),
            ("constants", format!("(const struct constant[]){{\n{}{{0}}}}", constants(spec, &scope.index))),
            ("version_script", string(&scripts.version)),
            ("defaults", string(&scripts.others)),
            ("defaults_name", string(&scripts.file)),
        ];
        if let Some((status, ty)) = spec.status.as_ref().zip(self.status_type()) {
            let code = |name: &str| scope.index.integer(name, Target::Linux).map(integer);
            fields.push(("status", self.types.address(scope, &ty)));
            let field =
                status.field.as_ref().and_then(|name| self.types.field_address(scope, &ty, name.get_ref()));
            fields.extend(field.map(|field| ("status_field", field)));
            // A code that the spec does not name is given as success.
            for (field, name) in [
                ("success", None),
                ("too_small", status.too_small.as_ref()),
                ("wrong_version", status.wrong_version.as_ref()),
            ] {
                let named = name.and_then(|name| code(name.get_ref()));
                fields.extend(named.or_else(|| code(status.success.get_ref())).map(|code| (field, code)));
            }
        }
        let fields = String::from_iter(fields.iter().map(|(field, value)| format!(".{field} = {value},\n")));
        Ok(format!("const struct library fake_library = {{\n{fields}}};"))
    }
}

/// The function's declaration, and the start of its definition. The symbol is a string, so that no name from a
/// header can clash with one in the fake's own code.
fn head(
    position: usize,
    symbol: &Symbol<'_>,
    returns: &str,
    parameters: &str,
    convention: Option<&str>,
) -> String {
    let convention =
        convention.filter(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'));
    let attribute = convention.map(|name| format!("__attribute__(({name})) ")).unwrap_or_default();
    let prototype = format!("{attribute}{returns} function_{position}({parameters})");
    match symbol.is_exported {
        true => format!("{EXPORTED} {prototype} __asm__({});\n{prototype}", string(symbol.symbol)),
        false => format!("static {prototype}"),
    }
}

/// The rows for every enumerator and every macro that is an integer.
fn constants(spec: &LibrarySpec, index: &Index<'_>) -> String {
    let mut rows = String::new();
    for item in &index.library.items {
        let mut add = |name: &str, value: i64, of_enum: &str| {
            let _ =
                writeln!(rows, "{{{}, {}, {of_enum}}},", string(name), integer(spec.corrected(name, value)));
        };
        match &item.kind {
            Kind::Enum(definition) => {
                let of_enum = string(&item.name);
                definition.enumerators.iter().for_each(|known| add(&known.name, known.value, &of_enum));
            }
            Kind::Constant(constant) if let Value::Int(value) = constant.value.on(Target::Linux) => {
                add(&item.name, *value, "0");
            }
            _ => {}
        }
    }
    rows
}
