<jboss-deployment-structure>
    <ear-subdeployments-isolated>true</ear-subdeployments-isolated>
</jboss-deployment-structure>
