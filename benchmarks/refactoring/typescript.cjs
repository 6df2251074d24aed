// Makes the refactor that typescript.py asks for on standard input, and prints what it was.
const fs = require("node:fs");
const path = require("node:path");
const { Project, SyntaxKind } = require("ts-morph");

const request = JSON.parse(fs.readFileSync(0, "utf8"));
const used = new Set(request.used);
const project = new Project({
  tsConfigFilePath: fs.existsSync("tsconfig.json") ? "tsconfig.json" : undefined,
  skipAddingFilesFromTsConfig: true,
  compilerOptions: { allowJs: true },
  manipulationSettings: { usePrefixAndSuffixTextForRename: true },
});
request.files.forEach((file) => project.addSourceFileAtPath(file));
const source = request.source.map((file) => project.getSourceFile(path.resolve(file)));
const draw = (choices) => choices[Math.floor(request.draw * choices.length)];

const KINDS = {
  function: ["FunctionDeclaration", "VariableDeclaration"],
  type: ["ClassDeclaration", "InterfaceDeclaration", "TypeAliasDeclaration", "EnumDeclaration"],
  method: ["MethodDeclaration", "MethodSignature", "GetAccessor"],
  field: ["PropertyDeclaration", "PropertySignature", "EnumMember"],
  "move name": ["FunctionDeclaration", "ClassDeclaration"],
};

function moveFile() {
  const file = draw(source.filter((one) => used.has(one.getBaseNameWithoutExtension())));
  const before = path.relative(".", file.getFilePath());
  file.move(request.kind === "module" ? `quince${file.getExtension()}` : `quince/${file.getBaseName()}`);
  return before;
}

function changeDefinition() {
  const nodes = source.flatMap((file) =>
    KINDS[request.kind].flatMap((kind) => file.getDescendantsOfKind(SyntaxKind[kind])),
  );
  const node = draw(nodes.filter((one) => used.has(one.getName()) && (one.isExported?.() ?? true)));
  const [name, file] = [node.getName(), node.getSourceFile()];
  if (request.kind === "move name") {
    const move = "Move to a new file";
    const options = { allowTextChangesInNewFiles: true };
    project.getLanguageService().getEditsForRefactor(file, {}, node, move, move, options).applyChanges();
  } else {
    node.rename(/^[A-Z]/.test(name) ? "Quince" : "quince");
  }
  return `${path.relative(".", file.getFilePath())}: ${name}`;
}

console.log(request.kind in KINDS ? changeDefinition() : moveFile());
project.saveSync();
