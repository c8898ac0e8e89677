// Reads each entry point's exports, with their signatures, members and doc comments, from the source.
import { resolve } from 'node:path';
import type { Node, ParameterDeclaration } from 'typescript/ast';
import * as is from 'typescript/ast/is';
import { API, type Checker, SignatureKind, SymbolFlags, type Symbol as TsSymbol } from 'typescript/sync';

interface Documented {
  readonly name: string;
  readonly signatures: readonly string[];
  readonly doc: string;
}

export interface Member extends Documented {
  /** The same in every type that inherits the member. */
  readonly id: string;
  /** The name of the type that declares it. */
  readonly owner: string | undefined;
}

export interface Export extends Documented {
  readonly file: string;
  readonly isValue: boolean;
  readonly members: readonly Member[];
}

export interface Entry {
  readonly name: string;
  readonly exports: readonly Export[];
}

const nodesOf = (symbol: TsSymbol): Node[] => symbol.declarations.flatMap((handle) => handle.resolve() ?? []);
const fileOf = (node: Node): string => node.getSourceFile().fileName;
const oneLine = (text: string): string =>
  text
    .replace(/\/\*[\s\S]*?\*\/|^\s*\/\/.*/gm, '')
    .replace(/\s+/g, ' ')
    .replace(/(?<=[(<[]) |[,;]? (?=[)\]]|>(?!=))|[;,]$/g, '');

/** A declaration up to its body or its value. */
function headOf(node: Node): string {
  const { body, initializer } = node as { body?: Node; initializer?: Node };
  const text = node.getText().replace(/;$/, '');
  const head = text.slice(0, text.length - ((body ?? initializer)?.getText().length ?? 0));
  return oneLine(head.replace(/\s*=?\s*$/, ''))
    .replace(/^((export|declare|override|readonly|async) )+/, '')
    .replace(/^get (\w+)\(\)/, '$1');
}

class Reader {
  constructor(private readonly checker: Checker) {}

  private doc = (symbol: TsSymbol): string => symbol.getDocumentationComment(this.checker).trim();
  private isPublic = (symbol: TsSymbol): boolean =>
    !symbol.getJsDocTags(this.checker).some(({ name }) => name === 'internal');
  private target = (symbol: TsSymbol): TsSymbol =>
    symbol.flags & SymbolFlags.Alias ? this.checker.getAliasedSymbol(symbol) : symbol;

  /** As a caller sees it: one with a default is optional, and one that is taken apart has a name. */
  private parameter(node: ParameterDeclaration): string {
    const name = is.isIdentifier(node.name) ? node.name.text : 'options';
    const type = node.type?.getText() ?? this.checker.typeToString(this.checker.getTypeAtLocation(node));
    return `${node.dotDotDotToken ? '...' : ''}${name}${node.questionToken || node.initializer ? '?' : ''}: ${oneLine(type)}`;
  }

  private calls(symbol: TsSymbol, name: string, kind: SignatureKind): string[] {
    return this.checker.getSignaturesOfType(this.checker.getTypeOfSymbol(symbol), kind).map(({ declaration }) => {
      const node = declaration?.resolve();
      if (!node || !is.isSignatureDeclaration(node)) return `${name}()`;
      const generics = node.typeParameters?.map((each) => oneLine(each.getText())).join(', ');
      const parameters = node.parameters.map((each) => this.parameter(each)).join(', ');
      return `${name}${generics ? `<${generics}>` : ''}(${parameters})${node.type ? `: ${oneLine(node.type.getText())}` : ''}`;
    });
  }

  /** The checker's list has what is inherited, and what a feature adds with `declare module`. */
  private members(symbol: TsSymbol): Member[] {
    return this.checker.getPropertiesOfType(this.checker.getDeclaredTypeOfSymbol(symbol)).flatMap((member) => {
      const nodes = nodesOf(member).filter((node) => !/node_modules|\/lib\.[\w.]+\.d\.ts$/.test(fileOf(node)));
      const [first] = nodes;
      const signatures = [...new Set(nodes.map(headOf))];
      if (!first || !this.isPublic(member) || /^(#|private |protected )/.test(signatures[0] ?? '')) return [];
      const owner = (first.parent as { name?: Node }).name?.getText();
      return { name: member.name, id: `${fileOf(first)}:${first.pos}`, owner, signatures, doc: this.doc(member) };
    });
  }

  private signatures(symbol: TsSymbol, node: Node, name: string): string[] {
    const [head = ''] = node
      .getText()
      .replace(/^export /, '')
      .split(/ \{(?:\n|\}$)/);
    if (is.isClassDeclaration(node)) return [head, ...this.calls(symbol, `new ${name}`, SignatureKind.Construct)];
    if (is.isTypeAliasDeclaration(node)) return [node.getText().replace(/^export /, '')];
    if (is.isInterfaceDeclaration(node)) {
      const calls = node.members.filter(is.isCallSignatureDeclaration).map((call) => `  ${headOf(call)}`);
      return [oneLine(head), ...calls];
    }
    const calls = this.calls(symbol, name, SignatureKind.Call);
    return calls.length > 0 ? calls : [`const ${headOf(node)}`];
  }

  /** An export and, where it is a function, those that hang on it, as `run.stream` does. */
  read(exported: TsSymbol, name = exported.name, file?: string): Export[] {
    const symbol = this.target(exported);
    const [node] = nodesOf(symbol).sort((a, b) => +is.isModuleBlock(a.parent) - +is.isModuleBlock(b.parent));
    if (!node || !this.isPublic(symbol)) return [];
    const hasMembers = symbol.flags & (SymbolFlags.Class | SymbolFlags.Interface);
    // `run.stream` is assigned, so its comment is that of the function.
    const commented = symbol.flags & SymbolFlags.Property ? this.checker.getTypeOfSymbol(symbol).getSymbol() : symbol;
    const item = {
      name,
      file: file ?? fileOf(node),
      isValue: Boolean(symbol.flags & SymbolFlags.Value),
      signatures: this.signatures(symbol, node, name),
      doc: this.doc(commented ?? symbol),
      members: hasMembers ? this.members(symbol) : [],
    };
    const attached =
      symbol.flags & SymbolFlags.Function ? this.checker.getPropertiesOfType(this.checker.getTypeOfSymbol(symbol)) : [];
    return [item, ...attached.flatMap((each) => this.read(each, `${name}.${each.name}`, item.file))];
  }
}

/** `entries` is the `exports` of package.json, whose built files stand for their sources. */
export function readExports(entries: Record<string, { import?: string }>): Entry[] {
  const api = new API({ cwd: process.cwd() });
  try {
    const { fileNames, options } = api.parseConfigFile(resolve('tsconfig.build.json'));
    const program = api.createProgram(fileNames, options);
    const { checker } = program.getProject();
    const reader = new Reader(checker);
    return Object.entries(entries).flatMap(([path, { import: built }]) => {
      const file = built && program.getSourceFile(resolve(built.replace(/dist\/esm(.*)\.js/, 'packages$1.ts')));
      const module = file && checker.getSymbolAtLocation(file);
      if (!module) return [];
      const exports = checker.getExportsOfModule(module).flatMap((symbol) => reader.read(symbol));
      return { name: path.replace('.', 'spancast'), exports };
    });
  } finally {
    api.close();
  }
}
