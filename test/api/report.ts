// Lists everything that the published types let a user reach.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import ts from 'typescript';

const TYPES = resolve('dist/esm');

export function readApi() {
  const { exports } = JSON.parse(readFileSync('package.json', 'utf8'));
  const entries = Object.entries<{ import?: string }>(exports)
    .filter(([, files]) => files.import)
    .map(([path, files]) => ({ path, file: resolve(files.import!.replace(/\.js$/, '.d.ts')) }));
  const program = ts.createProgram(
    entries.map(({ file }) => file),
    { module: ts.ModuleKind.NodeNext, types: [] },
  );
  const checker = program.getTypeChecker();
  const original = (symbol: ts.Symbol) =>
    symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;

  const declarations = new Set<ts.Node>();
  function reach(symbol: ts.Symbol) {
    for (const declaration of original(symbol).declarations ?? []) {
      const statement = ts.isVariableDeclaration(declaration)
        ? declaration.parent.parent
        : declaration;
      const isOurs = resolve(declaration.getSourceFile().fileName).startsWith(TYPES);
      if (!isOurs || declarations.has(statement)) continue;
      if (!statement.parent || !ts.isSourceFile(statement.parent)) continue;
      declarations.add(statement);
      follow(statement);
    }
  }
  function follow(node: ts.Node) {
    const symbol = ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
    if (symbol) reach(symbol);
    node.forEachChild(follow);
  }

  const exported = entries.map(({ path, file }) => {
    const module = checker.getSymbolAtLocation(program.getSourceFile(file)!)!;
    const symbols = checker.getExportsOfModule(module);
    symbols.forEach(reach);
    const isValue = (symbol: ts.Symbol) =>
      original(symbol).flags & ts.SymbolFlags.Value &&
      !symbol.declarations?.some(ts.isTypeOnlyExportDeclaration);
    return {
      path: path.replace('.', 'nestjs-snowflake-id'),
      values: symbols
        .filter(isValue)
        .map(({ name }) => name)
        .sort(),
      types: symbols
        .filter((it) => !isValue(it))
        .map(({ name }) => name)
        .sort(),
    };
  });
  return { exported, declarations: [...declarations] };
}

type Api = ReturnType<typeof readApi>;

export function reportOf({ exported, declarations }: Api) {
  const printer = ts.createPrinter({ removeComments: true });
  const print = (node: ts.Node) =>
    printer
      .printNode(ts.EmitHint.Unspecified, node, node.getSourceFile())
      .replace(/^(export )?(declare )?|^ *#private;\n/gm, '');
  const lists = exported.map(({ path, values, types }) =>
    [path, ...values, ...types.map((name) => `type ${name}`)].join('\n    '),
  );
  return `${[...lists, ...declarations.map(print).sort()].join('\n\n')}\n`;
}

/** The methods and properties of the classes and interfaces, each with its owner. */
export function membersOf({ declarations }: Api) {
  return declarations
    .filter((node) => ts.isClassDeclaration(node) || ts.isInterfaceDeclaration(node))
    .flatMap((owner) =>
      [...owner.members]
        .flatMap(({ name }) => (name && ts.isIdentifier(name) ? name.text : []))
        .map((name) => ({ owner: owner.name!.text, name })),
    );
}
