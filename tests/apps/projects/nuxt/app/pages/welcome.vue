<template><h1>Welcome {{ useCookie('name').value }}</h1></template>
