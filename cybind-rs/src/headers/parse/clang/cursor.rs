//! Declarations and types of a parsed unit, without the differences between libclang's versions.
//!
//! Each `unsafe` block here passes libclang a cursor or type of a unit that `'u` keeps alive.

#![allow(non_upper_case_globals, reason = "patterns name libclang's constants")]

use std::marker::PhantomData;

use clang_sys::*;

use super::strings::take_string;
use super::unit::{FileHandle, Location, Unit};
use crate::model::{Layout, Primitive, Value};

#[derive(Clone, Copy)]
pub struct Cursor<'u>(CXCursor, PhantomData<&'u Unit>);

#[derive(Clone, Copy)]
pub struct CType<'u>(CXType, PhantomData<&'u Unit>);

/// What a cursor declares.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Struct,
    Union,
    Enum,
    Enumerator,
    Typedef,
    Function,
    Variable,
    AsmLabel,
    Macro,
    Include,
    /// `extern "C"`, in C++.
    Linkage,
    Other,
}

impl Form {
    pub fn is_tag(self) -> bool {
        matches!(self, Self::Struct | Self::Union | Self::Enum)
    }
}

/// The outermost layer of a type.
pub enum Layer<'u> {
    Void,
    Primitive(Primitive),
    Typedef(Cursor<'u>),
    Tag(Cursor<'u>),
    Pointer(CType<'u>),
    /// The length is 0 if it is not a constant.
    Array(CType<'u>, u64),
    Function,
    LongDouble,
    Complex(CType<'u>),
    Vector(CType<'u>, u64),
    Atomic(CType<'u>),
    Other,
}

impl<'u> Cursor<'u> {
    /// # Safety
    /// `raw` belongs to a unit that lives for `'u`.
    pub(super) unsafe fn new(raw: CXCursor) -> Self {
        Self(raw, PhantomData)
    }

    pub fn form(self) -> Form {
        match self.0.kind {
            CXCursor_StructDecl => Form::Struct,
            CXCursor_UnionDecl => Form::Union,
            CXCursor_EnumDecl => Form::Enum,
            CXCursor_EnumConstantDecl => Form::Enumerator,
            CXCursor_TypedefDecl => Form::Typedef,
            CXCursor_FunctionDecl => Form::Function,
            CXCursor_VarDecl => Form::Variable,
            CXCursor_AsmLabelAttr => Form::AsmLabel,
            // Older versions do not name it.
            CXCursor_LinkageSpec | CXCursor_UnexposedDecl => Form::Linkage,
            CXCursor_MacroDefinition => Form::Macro,
            CXCursor_InclusionDirective => Form::Include,
            _ => Form::Other,
        }
    }

    /// Empty if the declaration has no name. Newer versions of libclang give a description then.
    pub fn name(self) -> String {
        let name = take_string(unsafe { clang_getCursorSpelling(self.0) });
        if name.ends_with(')') { String::new() } else { name }
    }

    /// The name after the keyword of a struct, union or enum.
    pub fn tag(self) -> Option<String> {
        // Where there is none, newer versions give a typedef's name, and mark the USR as anonymous. A USR is slow to
        // make, and only a tag whose location is its keyword can lack a name.
        let is_at_keyword =
            self.id() == unsafe { clang_getRangeStart(clang_getCursorExtent(self.0)) }.int_data;
        let usr = || take_string(unsafe { clang_getCursorUSR(self.0) });
        let is_borrowed = |name: &str| is_at_keyword && usr().ends_with(&format!("A@{name}"));
        Some(self.name()).filter(|name| !name.is_empty() && !is_borrowed(name))
    }

    /// Tells declarations of one unit apart, even those that one use of a macro makes.
    pub fn id(self) -> u32 {
        unsafe { clang_getCursorLocation(self.0) }.int_data
    }

    /// The location of its name, or of the keyword of a tag that has no name.
    pub fn location(self) -> Location {
        Location::new(unsafe { clang_getCursorLocation(self.0) })
    }

    pub fn start(self) -> Location {
        Location::new(unsafe { clang_getRangeStart(clang_getCursorExtent(self.0)) })
    }

    /// `None` if the directive's file was not found.
    pub fn included_file(self) -> Option<FileHandle> {
        let file = unsafe { clang_getIncludedFile(self.0) };
        (!file.is_null()).then_some(FileHandle(file))
    }

    /// This describes the macro of this name as the headers leave it, which may be a later definition.
    pub fn is_function_like_macro(self) -> bool {
        unsafe { clang_Cursor_isMacroFunctionLike(self.0) != 0 }
    }

    pub fn children(self) -> Vec<Self> {
        extern "C" fn push(child: CXCursor, _: CXCursor, children: CXClientData) -> CXChildVisitResult {
            // SAFETY: `children` is the vector below.
            unsafe { (*children.cast::<Vec<Cursor<'_>>>()).push(Cursor::new(child)) };
            CXChildVisit_Continue
        }
        let mut children: Vec<Self> = Vec::new();
        unsafe { clang_visitChildren(self.0, push, (&raw mut children).cast()) };
        children
    }

    /// A record's fields, anonymous members included.
    pub fn fields(self) -> Vec<Self> {
        extern "C" fn push(field: CXCursor, fields: CXClientData) -> CXVisitorResult {
            // SAFETY: `fields` is the vector below.
            unsafe { (*fields.cast::<Vec<Cursor<'_>>>()).push(Cursor::new(field)) };
            CXVisit_Continue
        }
        let mut fields: Vec<Self> = Vec::new();
        unsafe { clang_Type_visitFields(self.ty().0, push, (&raw mut fields).cast()) };
        fields
    }

    pub fn first_declaration(self) -> Self {
        unsafe { Self::new(clang_getCanonicalCursor(self.0)) }
    }

    pub fn definition(self) -> Option<Self> {
        let definition = unsafe { Self::new(clang_getCursorDefinition(self.0)) };
        (definition.form() != Form::Other).then_some(definition)
    }

    pub fn ty(self) -> CType<'u> {
        CType::new(unsafe { clang_getCursorType(self.0) })
    }

    pub fn typedef_target(self) -> CType<'u> {
        CType::new(unsafe { clang_getTypedefDeclUnderlyingType(self.0) })
    }

    pub fn enum_integer_type(self) -> CType<'u> {
        CType::new(unsafe { clang_getEnumDeclIntegerType(self.0) })
    }

    pub fn enumerator_value(self, is_unsigned: bool) -> i64 {
        if is_unsigned {
            unsafe { clang_getEnumConstantDeclUnsignedValue(self.0) }.cast_signed()
        } else {
            unsafe { clang_getEnumConstantDeclValue(self.0) }
        }
    }

    pub fn bit_offset(self) -> Option<u64> {
        unsafe { clang_Cursor_getOffsetOfField(self.0) }.try_into().ok()
    }

    pub fn bit_width(self) -> Option<u32> {
        unsafe { clang_getFieldDeclBitWidth(self.0) }.try_into().ok()
    }

    pub fn param_name(self, index: usize) -> String {
        unsafe { Self::new(clang_Cursor_getArgument(self.0, index as u32)) }.name()
    }

    pub fn is_deprecated(self) -> bool {
        unsafe { clang_getCursorAvailability(self.0) == CXAvailability_Deprecated }
    }

    /// Whether this declaration promises that a library exports it.
    pub fn is_external(self) -> bool {
        if unsafe { clang_getCursorLinkage(self.0) } != CXLinkage_External {
            return false;
        } else if unsafe { clang_Cursor_isFunctionInlined(self.0) } == 0 {
            return true;
        }
        // An `extern inline` function still has a symbol. Its body is only an offer to the compiler.
        let text = self.printed();
        let has = |word: &str| text.split([' ', '(', ')']).any(|each| each == word);
        !has("inline") || (has("extern") && !has("always_inline"))
    }

    /// The declaration as C, with its macros expanded.
    fn printed(self) -> String {
        take_string(unsafe { clang_getCursorPrettyPrinted(self.0, std::ptr::null_mut()) })
    }

    /// What follows the `=` of a variable, with its macros expanded.
    pub fn initializer(self) -> Option<String> {
        let text = self.printed();
        let initializer = text.split_once(" = ")?.1;
        // Some versions print attributes at the end.
        Some(initializer.split_once(" __attribute__((").map_or(initializer, |(value, _)| value).to_owned())
    }

    pub fn has_c_linkage(self) -> bool {
        !take_string(unsafe { clang_Cursor_getMangling(self.0) }).starts_with("_Z")
    }

    pub fn is_thread_local(self) -> bool {
        unsafe { clang_getCursorTLSKind(self.0) != CXTLS_None }
    }

    /// The symbol that `__asm__("symbol")` gives it.
    pub fn asm_label(self) -> Option<String> {
        if unsafe { clang_Cursor_hasAttrs(self.0) } == 0 {
            return None;
        }
        self.children().into_iter().find(|child| child.form() == Form::AsmLabel).map(Self::name)
    }

    /// The number that a variable is initialised with.
    pub fn initial_value(self) -> Option<Value> {
        unsafe {
            let result = clang_Cursor_Evaluate(self.0);
            if result.is_null() {
                return None;
            }
            let value = match clang_EvalResult_getKind(result) {
                CXEval_Int => Some(Value::Int(clang_EvalResult_getAsLongLong(result))),
                CXEval_Float => Some(Value::Float(clang_EvalResult_getAsDouble(result).to_bits())),
                _ => None,
            };
            clang_EvalResult_dispose(result);
            value
        }
    }
}

impl<'u> CType<'u> {
    fn new(raw: CXType) -> Self {
        Self(raw, PhantomData)
    }

    pub fn outer_layer(self) -> Layer<'u> {
        use Primitive::*;
        let declaration = || unsafe { Cursor::new(clang_getTypeDeclaration(self.0)) };
        Layer::Primitive(match self.0.kind {
            CXType_Bool => Bool,
            CXType_Char_S | CXType_Char_U => Char,
            CXType_SChar => SChar,
            CXType_UChar => UChar,
            CXType_Short => Short,
            CXType_UShort => UShort,
            CXType_Int => Int,
            CXType_UInt => UInt,
            CXType_Long => Long,
            CXType_ULong => ULong,
            CXType_LongLong => LongLong,
            CXType_ULongLong => ULongLong,
            CXType_Int128 => I128,
            CXType_UInt128 => U128,
            CXType_Float => Float,
            CXType_Double => Double,
            CXType_Void => return Layer::Void,
            CXType_Elaborated => return Self::new(unsafe { clang_Type_getNamedType(self.0) }).outer_layer(),
            CXType_Typedef => return Layer::Typedef(declaration()),
            CXType_Record | CXType_Enum => return Layer::Tag(declaration()),
            CXType_Pointer => return Layer::Pointer(Self::new(unsafe { clang_getPointeeType(self.0) })),
            CXType_ConstantArray | CXType_IncompleteArray | CXType_VariableArray => {
                let (element, len) =
                    unsafe { (clang_getArrayElementType(self.0), clang_getArraySize(self.0)) };
                return Layer::Array(Self::new(element), len.try_into().unwrap_or(0));
            }
            CXType_FunctionProto | CXType_FunctionNoProto => return Layer::Function,
            CXType_LongDouble => return Layer::LongDouble,
            CXType_Complex => return Layer::Complex(Self::new(unsafe { clang_getElementType(self.0) })),
            CXType_Vector | CXType_ExtVector => {
                let (element, len) = unsafe { (clang_getElementType(self.0), clang_getNumElements(self.0)) };
                return Layer::Vector(Self::new(element), len.try_into().unwrap_or(0));
            }
            CXType_Atomic => return Layer::Atomic(Self::new(unsafe { clang_Type_getValueType(self.0) })),
            kind if self.canonical().0.kind != kind => return self.canonical().outer_layer(),
            _ => return Layer::Other,
        })
    }

    pub fn canonical(self) -> Self {
        Self::new(unsafe { clang_getCanonicalType(self.0) })
    }

    pub fn spelling(self) -> String {
        take_string(unsafe { clang_getTypeSpelling(self.0) })
    }

    /// Looks through typedefs. An array is `const` if its elements are.
    pub fn is_const(self) -> bool {
        unsafe { clang_isConstQualifiedType(self.canonical().0) != 0 }
    }

    /// `None` if the type is incomplete.
    pub fn layout(self) -> Option<Layout> {
        let (size, align) = unsafe { (clang_Type_getSizeOf(self.0), clang_Type_getAlignOf(self.0)) };
        Some(Layout { size: size.try_into().ok()?, align: align.try_into().ok()? })
    }

    pub fn result(self) -> Self {
        Self::new(unsafe { clang_getResultType(self.0) })
    }

    pub fn params(self) -> impl Iterator<Item = Self> {
        let count = unsafe { clang_getNumArgTypes(self.0) }.try_into().unwrap_or(0);
        (0..count).map(move |index| Self::new(unsafe { clang_getArgType(self.0, index) }))
    }

    /// Whether its parameters end in `...`. libclang says the same of `f()`.
    pub fn is_variadic(self) -> bool {
        self.canonical().0.kind == CXType_FunctionProto
            && unsafe { clang_isFunctionTypeVariadic(self.0) } != 0
    }

    /// The attribute that gives a function another calling convention than the target's own.
    pub fn convention(self) -> Option<&'static str> {
        Some(match unsafe { clang_getFunctionTypeCallingConv(self.0) } {
            CXCallingConv_C => return None,
            CXCallingConv_Win64 => "ms_abi",
            CXCallingConv_X86_64SysV => "sysv_abi",
            CXCallingConv_X86RegCall => "regcall",
            CXCallingConv_X86VectorCall => "vectorcall",
            CXCallingConv_PreserveMost => "preserve_most",
            CXCallingConv_PreserveAll => "preserve_all",
            CXCallingConv_Swift => "swiftcall",
            _ => "unknown_convention",
        })
    }
}
