/** The bundler reads the examples as text. */
declare module "*.py" {
  const source: string;
  export default source;
}
