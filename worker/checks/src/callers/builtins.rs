//! Names that a language has without a definition. A helper is often deleted because the language now has it.

use tracegate_index::Language;

const PYTHON: &str = "abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable chr classmethod \
    compile complex copyright delattr dict dir divmod enumerate eval exec exit filter float format frozenset getattr \
    globals hasattr hash help hex id input int isinstance issubclass iter len license list locals map max memoryview \
    min next object oct open ord pow print property quit range repr reversed round set setattr slice sorted \
    staticmethod str sum super tuple type vars zip _ Exception BaseException ExceptionGroup BaseExceptionGroup \
    Warning DeprecationWarning ResourceWarning EncodingWarning StopAsyncIteration StopIteration BlockingIOError \
    BrokenPipeError ChildProcessError ConnectionError ConnectionAbortedError ConnectionRefusedError \
    ConnectionResetError FileExistsError FileNotFoundError ImportError InterruptedError IOError IsADirectoryError \
    KeyError LookupError MemoryError ModuleNotFoundError NotADirectoryError NotImplementedError OSError \
    PermissionError ProcessLookupError RecursionError RuntimeError SyntaxError TimeoutError TypeError ValueError \
    WindowsError";

const JAVASCRIPT: &str = "AbortController AbortSignal AggregateError Array ArrayBuffer BigInt Blob Boolean \
    BroadcastChannel Buffer Comment CustomEvent DOMException Date Document Element Error Event EventSource \
    EventTarget File FileReader FormData Function Headers Image Intl Iterator JSON Location Map Math MessageChannel \
    MessageEvent MutationObserver Node Notification Number Object Option Promise Proxy Range ReadableStream Reflect \
    RegExp Request ResizeObserver Response Selection Set Storage String Symbol Text TextDecoder TextEncoder Touch \
    TransformStream TypeError URL URLSearchParams WeakMap WeakRef WeakSet WebSocket Window Worker WritableStream \
    XMLHttpRequest ArrayLike AsyncIterable AsyncIterator Generator InstanceType Iterable IterableIterator PromiseLike \
    PropertyKey ReadonlyArray ReadonlyMap ReadonlySet Awaited Exclude Extract NoInfer NonNullable Omit Parameters Partial Pick Readonly Record \
    Required ReturnType __dirname __filename addEventListener alert atob btoa cancelAnimationFrame clearImmediate \
    clearInterval clearTimeout console crypto decodeURIComponent document encodeURIComponent escape exports fetch \
    getComputedStyle global globalThis isFinite isNaN location module navigator parseFloat parseInt performance \
    process queueMicrotask requestAnimationFrame requestIdleCallback require self setImmediate setInterval \
    setTimeout structuredClone unescape window after afterAll afterEach before beforeAll beforeEach describe \
    expect it jest test vi";

const JAVA: &str = "AutoCloseable Boolean Byte CharSequence Character Class Cloneable Comparable Deprecated Double \
    Enum Error Exception Float IllegalArgumentException IllegalStateException Integer Iterable Long Math Module \
    Number Object Override Package Process Readable Record Runnable Runtime RuntimeException Short String \
    StringBuilder System Thread Throwable Void";

const GO: &str = "any append cap clear close comparable complex copy delete error imag len make max min new panic \
    print println real recover";

const RUST: &str = "AsMut AsRef Box Clone Default Err From FromIterator Future Into IntoFuture IntoIterator Iterator \
    None Ok Option Result Some String ToString TryFrom TryInto Vec align_of align_of_val drop size_of size_of_val \
    assert assert_eq assert_ne cfg dbg debug_assert debug_assert_eq eprint eprintln format matches panic print \
    println todo try unimplemented unreachable vec write writeln alloc core std";

pub fn contains(language: Language, name: &str) -> bool {
    let names = match language {
        Language::Python => PYTHON,
        Language::Java => JAVA,
        Language::Go => GO,
        Language::Rust => RUST,
        _ => JAVASCRIPT,
    };
    names.split(' ').any(|known| known == name)
}
