<?xml version="1.0" encoding="UTF-8"?>
<tomcat-users>
  <user username="harness" password="harness" roles="manager-script"/>
</tomcat-users>
