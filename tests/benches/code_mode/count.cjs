// Prints the tokens of each text in the JSON array on stdin. Run it where Node finds js-tiktoken.
const encoding = require("js-tiktoken").getEncoding("o200k_base");
const texts = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(texts.map((text) => encoding.encode(text).length)));
