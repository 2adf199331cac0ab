const form = document.querySelector("#signup");

form.addEventListener("submit", (event) => {
  event.preventDefault();
  document.querySelector("#status").textContent = `Welcome, ${form.elements.email.value}`;
});
