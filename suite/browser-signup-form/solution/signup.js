const form = document.querySelector("#signup");

const PROBLEMS = {
  email: ({ value, validity }) => (value && validity.valid ? "" : "Enter a valid email address."),
  password: ({ value }) => (value.length >= 10 ? "" : "Use at least 10 characters."),
};

function isValid(field) {
  const problem = PROBLEMS[field.id](field);
  field.setAttribute("aria-invalid", problem !== "");
  document.querySelector(`#${field.id}-error`).textContent = problem;
  return problem === "";
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const [firstBad] = [...form.querySelectorAll("input")].filter((field) => !isValid(field));
  if (firstBad) return firstBad.focus();
  document.querySelector("#status").textContent = `Welcome, ${form.elements.email.value}`;
});
