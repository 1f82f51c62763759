import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.io.IOException;
import java.nio.file.*;
import java.util.*;
import java.util.regex.Pattern;
import java.util.stream.*;
import javax.lang.model.element.*;
import javax.lang.model.util.Elements;
import javax.tools.ToolProvider;

/**
 * Prints the calls of a Java project as javac resolves them.
 * Usage: java Calls.java PROJECT [OPTIONS OF JAVAC, SUCH AS -cp JARS]
 */
public final class Calls extends TreePathScanner<Void, Void> {
    private final Path root;
    private final Trees trees;
    private final Elements elements;

    private Calls(Path root, JavacTask task) {
        this.root = root;
        trees = Trees.instance(task);
        elements = task.getElements();
    }

    public static void main(String[] arguments) throws IOException {
        var root = Path.of(arguments[0]).toRealPath();
        // A missing library leaves its own calls out, and the rest is still resolved.
        var options = new ArrayList<>(List.of("-proc:none", "-XDshould-stop.ifError=FLOW"));
        options.addAll(List.of(arguments).subList(1, arguments.length));
        var compiler = ToolProvider.getSystemJavaCompiler();
        try (var paths = Files.walk(root); var files = compiler.getStandardFileManager(null, null, null)) {
            var sources = paths.filter(it -> it.toString().endsWith(".java") && !it.endsWith("module-info.java"));
            var inputs = files.getJavaFileObjectsFromPaths(sources.toList());
            var task = (JavacTask) compiler.getTask(null, files, null, options, null, inputs);
            var units = task.parse();
            task.analyze();
            units.forEach(unit -> new Calls(root, task).scan(unit, null));
        }
    }

    @Override
    public Void visitMethodInvocation(MethodInvocationTree call, Void unused) {
        if (element(call.getMethodSelect()) instanceof ExecutableElement method
                && method.getKind() == ElementKind.METHOD) {
            report(call.getMethodSelect(), method, Stream.of(method));
        }
        return super.visitMethodInvocation(call, unused);
    }

    @Override
    public Void visitNewClass(NewClassTree call, Void unused) {
        var name = call.getIdentifier() instanceof ParameterizedTypeTree it ? it.getType() : call.getIdentifier();
        // The constant of an enum is such a tree too, though no `new` is written.
        if (end(getCurrentPath(), name) > 0 && element(name) instanceof TypeElement type
                && element(call) instanceof ExecutableElement constructor) {
            report(name, type, Stream.of(call.getClassBody() == null ? constructor : inherited(call), type));
        }
        return super.visitNewClass(call, unused);
    }

    /** javac gives an anonymous class a constructor that begins by calling the one that was meant. */
    private Element inherited(NewClassTree call) {
        return call.getClassBody().getMembers().get(0) instanceof MethodTree made
                && made.getBody().getStatements().get(0) instanceof ExpressionStatementTree first
                ? element(first.getExpression()) : null;
    }

    private Element element(Tree tree) {
        return trees.getElement(new TreePath(getCurrentPath(), tree));
    }

    private void report(Tree name, Element called, Stream<Element> reached) {
        var targets = reached.filter(Objects::nonNull).flatMap(it -> target(it).stream()).toList();
        // Such as an enum's `values`: of the project, but written nowhere.
        if (targets.isEmpty() && trees.getTree(called.getEnclosingElement()) != null) {
            return;
        }
        var here = getCurrentPath();
        System.out.printf("{\"path\":%s,\"line\":%d,\"end_line\":%<d,\"name\":\"%s\",\"targets\":[%s]}%n",
                file(here), line(here, end(here, name) - 1), called.getSimpleName(), String.join(",", targets));
    }

    private Optional<String> target(Element element) {
        var path = trees.getPath(element);
        if (path == null || elements.getOrigin(element) != Elements.Origin.EXPLICIT) {
            return Optional.empty();
        }
        // Trees do not tell where a name stands: it is the first such word after the modifiers and the type.
        var tree = path.getLeaf();
        var before = tree instanceof MethodTree method
                ? Stream.of(method.getModifiers(), method.getReturnType())
                : Stream.of(((ClassTree) tree).getModifiers());
        long start = trees.getSourcePositions().getStartPosition(path.getCompilationUnit(), tree);
        long from = before.filter(Objects::nonNull).mapToLong(it -> end(path, it)).reduce(start, Math::max);
        var named = element.getKind() == ElementKind.CONSTRUCTOR ? element.getEnclosingElement() : element;
        var word = Pattern.compile(Pattern.quote(named.getSimpleName().toString())).matcher(text(path));
        return word.find((int) from)
                ? Optional.of("[" + file(path) + "," + line(path, word.start()) + "]") : Optional.empty();
    }

    private long end(TreePath path, Tree tree) {
        return trees.getSourcePositions().getEndPosition(path.getCompilationUnit(), tree);
    }

    private String file(TreePath path) {
        var file = root.relativize(Path.of(path.getCompilationUnit().getSourceFile().toUri())).toString();
        return '"' + file.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }

    private static long line(TreePath path, long offset) {
        return path.getCompilationUnit().getLineMap().getLineNumber(offset);
    }

    private static CharSequence text(TreePath path) {
        try {
            return path.getCompilationUnit().getSourceFile().getCharContent(true);
        } catch (IOException error) {
            throw new java.io.UncheckedIOException(error);
        }
    }
}
